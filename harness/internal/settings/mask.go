package settings

import (
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/internal/redact"
)

// MaskPasswords masks the password of every proxy URL in a snapshot, for when
// no password is known beforehand. It also finds one with a raw #, / or space in it, which no URL parser would.
func MaskPasswords(snapshot *evidence.Snapshot) {
	var urls *redact.Redactor
	// One line may hold several settings, so a password is masked in every setting of that line.
	secret := map[evidence.Place]bool{}
	for _, holder := range snapshot.Holders {
		for _, setting := range holder.Settings {
			secret[setting.Place] = secret[setting.Place] || passwordOf(setting.Value) != ""
		}
	}
	for _, holder := range snapshot.Holders {
		for i := range holder.Settings {
			s := &holder.Settings[i]
			// A # that pam_env takes for a comment leaves the start of a password, and no @, in the value.
			if rest, cut := strings.CutPrefix(afterLast(s.Text, s.Value), "#"); cut && s.Value != "" && strings.Contains(rest, "@") && !strings.Contains(s.Value, "@") {
				s.Value = strings.TrimSuffix(maskUserinfo(s.Value+"@"), "@")
			}
			if secret[s.Place] || strings.Contains(s.Text, "://") {
				s.Text = maskLine(s.Text)
			}
			s.Value, s.Scope, s.Name = maskUserinfo(s.Value), urls.String(s.Scope), urls.String(s.Name)
		}
	}
	for i, unread := range snapshot.Unread {
		snapshot.Unread[i].Cause = urls.String(unread.Cause)
	}
}

func afterLast(text, part string) string {
	if at := strings.LastIndex(text, part); at >= 0 {
		return text[at+len(part):]
	}
	return ""
}

func maskUserinfo(proxy string) string {
	password := passwordOf(proxy)
	if password == "" {
		return proxy
	}
	at := strings.LastIndexByte(proxy, '@')
	return proxy[:at-len(password)] + redact.Mask + proxy[at:]
}

// maskLine masks each URL of a line apart. Where there is no scheme to go by, it masks too much rather than too little.
func maskLine(line string) string {
	parts := strings.Split(line, "://")
	for i, part := range parts {
		parts[i] = maskUserinfo(part)
	}
	return strings.Join(parts, "://")
}
