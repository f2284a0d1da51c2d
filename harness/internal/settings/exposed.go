package settings

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// The search of /etc is bounded, since it is repeated after every step.
const (
	maxSearchedFiles = 20_000
	maxSearchedSize  = 256 << 10
	// maxFurtherFiles is for each of furtherDirs.
	maxFurtherFiles = 2_000
)

// unsearched folders are large, and hold only what packages ship.
var unsearched = []string{"/etc/ssl/certs", "/etc/pki/ca-trust", "/etc/selinux", "/etc/alternatives", "/etc/fonts", "/etc/.git"}

// furtherDirs are where else a deployment leaves scripts and logs. They are
// searched only for a known password: they also hold documentation, with examples.
var furtherDirs = []string{"/home", "/opt", "/srv", "/tmp", "/usr/local/bin", "/usr/local/etc", "/usr/local/sbin", "/var/log", "/var/tmp"}

// findExposed lists the world-readable files that hold the proxy's password:
// those that were read for settings, and any small one under /etc or furtherDirs. It quotes none of them.
func (r *reader) findExposed() {
	exposes := anyProxyPassword
	if r.Password != "" {
		exposes = knownPassword(r.User, r.Password)
	}
	lines := map[string]int{}
	note := func(name string, line int) {
		if name = r.resolved(name); line > 0 && lines[name] == 0 && r.tree.WorldReadable(name) {
			lines[name] = line
		}
	}
	for name, f := range r.files {
		if f != nil {
			note(name, exposes([]byte(f.text)))
		}
	}
	// A manifest has a variable's name and its value on different lines.
	for _, holder := range r.snapshot.Holders {
		for _, s := range holder.Settings {
			if password := passwordOf(s.Value); r.Password == "" && password != "" && s.Meaning != evidence.NoProxy && s.File != "" {
				if f := r.open(s.File); f != nil && strings.Contains(f.text, ":"+password+"@") {
					note(s.File, s.Line)
				}
			}
		}
	}
	search := func(name string, entry fs.DirEntry) {
		if _, read := r.files[name]; !read && entry.Type().IsRegular() && r.tree.WorldReadable(name) {
			data, _ := r.tree.Read(name, maxSearchedSize)
			note(name, exposes(data))
		}
	}
	if !sweep("/etc", maxSearchedFiles, unsearched, r.listIfAble, search) {
		r.fileUnread("/etc", fmt.Errorf("only %d of its files were searched for the proxy's password", maxSearchedFiles))
	}
	for _, dir := range furtherDirs {
		if r.Password != "" {
			sweep(dir, maxFurtherFiles, nil, r.listIfAble, search)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lines)) {
		r.snapshot.Exposed = append(r.snapshot.Exposed, evidence.Place{File: name, Line: lines[name]})
	}
}

func firstLine(text []byte, matches func(line []byte) bool) int {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; matches(line) {
			return number
		}
	}
	return 0
}

// usedAsPassword matches a line that does more than contain the word: it has it in a URL's userinfo, or assigns it as a password.
func usedAsPassword(word string) *regexp.Regexp {
	word = regexp.QuoteMeta(word)
	return regexp.MustCompile(`:` + word + `@|(?i:proxy\S*(pass|user|auth|cred)|^\s*\w*pass\w*\s*[=:]).*(\b|\W)` + word + `(\W|$)`)
}

type search struct {
	user, password string
	text           uint64
}

// cleanTexts remembers the searches that found nothing. Trying every encoding
// takes longer than all else in a snapshot, and little of /etc changes in a step.
var (
	cleanTexts sync.Map
	searchSeed = maphash.MakeSeed()
)

// knownPassword returns a search for the first line that holds the password. One
// such as "secret" or "1234" occurs in any /etc by chance, so it has to be used as a password.
func knownPassword(user, password string) func([]byte) int {
	redactor := redact.New(user, password)
	const strong = 12
	only := func(is func(rune) bool) bool { return strings.TrimFunc(password, is) == "" }
	common := len(password) < 4 || len(password) < strong && (only(unicode.IsLetter) || only(unicode.IsDigit))
	used := usedAsPassword(strings.ToValidUTF8(password, ""))
	return func(text []byte) int {
		key := search{user, password, maphash.Bytes(searchSeed, text)}
		if _, clean := cleanTexts.Load(key); clean {
			return 0
		}
		if !redactor.Contains(text) {
			cleanTexts.Store(key, nil)
			return 0
		}
		return firstLine(text, func(line []byte) bool {
			if !redactor.Contains(line) {
				return false
			}
			encoded := !bytes.Contains(line, []byte(password))
			return !common || encoded || used.Match(line) && !isComment(line)
		})
	}
}

// A password that begins with $, { or < is a reference or a placeholder.
var proxyPassword = regexp.MustCompile(`(?i)proxy.*://[^\s/:@]*:[^\s${<@][^\s"]*@|://[^\s/:@]*:[^\s${<@][^\s"]*@[\w.-]*proxy|^\s*proxy[_-]?password[ \t]*=[ \t]*[^\s$]`)

// anyProxyPassword finds the first line with a proxy's password. Comments are skipped, because packages ship examples in them.
func anyProxyPassword(text []byte) int {
	if !bytes.Contains(text, []byte("roxy")) && !bytes.Contains(text, []byte("ROXY")) {
		return 0
	}
	return firstLine(text, func(line []byte) bool {
		return (bytes.IndexByte(line, '@') >= 0 || bytes.Contains(bytes.ToLower(line), []byte("password"))) && !isComment(line) && proxyPassword.Match(line)
	})
}

func isComment(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && (line[0] == '#' || line[0] == ';' || bytes.HasPrefix(line, []byte("//")))
}
