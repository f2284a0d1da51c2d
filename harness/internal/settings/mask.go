package settings

import (
	"regexp"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// MaskPasswords masks the password of every proxy URL in a snapshot, for when no password
// is known beforehand. It also finds one with a raw #, / or space in it, which no URL parser would.
func MaskPasswords(snapshot *evidence.Snapshot) {
	var urls *redact.Redactor
	// One line may hold several settings, so its passwords are masked wherever it is quoted.
	passwords := map[evidence.Place][]string{}
	for _, holder := range snapshot.Holders {
		for _, s := range holder.Settings {
			if password := passwordOf(s.Value); password != "" && s.Text != "" {
				passwords[s.Place] = append(passwords[s.Place], password)
			}
		}
	}
	// pam_env cuts a value at a #, which leaves the start of a password and no @. Processes inherit that.
	cut := map[string]bool{}
	for _, holder := range snapshot.Holders {
		for _, s := range holder.Settings {
			if _, rest, ok := strings.Cut(s.Text, s.Value+"#"); ok && s.Value != "" && restOfUserinfo.MatchString(rest) {
				cut[s.Value] = true
			}
		}
	}
	for _, holder := range snapshot.Holders {
		for i := range holder.Settings {
			s := &holder.Settings[i]
			if onLine := passwords[s.Place]; onLine != nil || cut[s.Value] || strings.Contains(s.Text, "://") {
				s.Text = maskLine(s.Text, onLine)
			}
			if cut[s.Value] {
				s.Value = strings.TrimSuffix(maskUserinfo(s.Value+"@"), "@")
			}
			s.Value, s.Scope, s.Name = maskUserinfo(s.Value), urls.String(s.Scope), urls.String(s.Name)
		}
	}
	for i, unread := range snapshot.Unread {
		snapshot.Unread[i].Cause = urls.String(unread.Cause)
	}
}

var restOfUserinfo = regexp.MustCompile(`^\S*@`)

func maskUserinfo(proxy string) string {
	password := passwordOf(proxy)
	if password == "" {
		return proxy
	}
	at := strings.LastIndexByte(proxy, '@')
	return proxy[:at-len(password)] + redact.Mask + proxy[at:]
}

// maskLine masks each URL of a line apart, and then what the line has of its passwords
// elsewhere, as in a shell variable. In doubt, it masks too much rather than too little.
func maskLine(line string, passwords []string) string {
	const shortest = 3 // a shorter one is a part of every other word
	parts := strings.Split(line, "://")
	for i, part := range parts {
		parts[i] = maskUserinfo(part)
	}
	line = strings.Join(parts, "://")
	for _, password := range passwords {
		if len(password) >= shortest && !strings.Contains(redact.Mask, password) {
			line = strings.ReplaceAll(line, password, redact.Mask)
		}
	}
	return line
}
