// Package redact keeps the proxy's password out of every output, however
// a program on the way has spelt it.
package redact

import (
	"bytes"
	"io"
	"strings"
)

// Mask stands in for a password. It keeps a URL parseable.
const Mask = "REDACTED"

// Redactor masks one password, and the password of any URL. A nil Redactor, or
// one with an empty password, knows no password of its own. It is safe for concurrent use.
type Redactor struct {
	// byFirst lists the patterns that can begin with each byte.
	byFirst [256][]pattern
}

// New returns a Redactor for the given credentials.
func New(user, password string) *Redactor {
	if password == "" {
		return nil
	}
	r := &Redactor{}
	for _, p := range patterns(user, password) {
		for b := range r.byFirst {
			if end, more := p.match([]byte{byte(b)}); end > 0 || more {
				r.byFirst[b] = append(r.byFirst[b], p)
			}
		}
	}
	return r
}

// String masks the password, and that of any scheme://user:password@host.
func (r *Redactor) String(s string) string {
	if r != nil {
		if out, _ := mask(r.find, []byte(s), true); string(out) != s {
			s = string(out)
		}
	}
	if strings.Contains(s, "@") {
		out, _ := mask(findInURL, []byte(s), true)
		return string(out)
	}
	return s
}

// Contains reports whether text holds the Redactor's own password in any spelling.
func (r *Redactor) Contains(text []byte) bool {
	if r == nil {
		return false
	}
	start, end := r.find(text, true)
	return end > start
}

// Writer masks as String does, wherever the writes are cut. It holds back only
// what may be the start of a password; Close writes that out and leaves w open.
// The result is not safe for concurrent use.
func (r *Redactor) Writer(w io.Writer) io.WriteCloser {
	urls := &writer{find: findInURL, to: w}
	if r == nil {
		return urls
	}
	return &writer{find: r.find, to: urls, next: urls}
}

// A finder returns the first secret in text. If it has none, start == end and the text
// from there on cannot be judged without what follows; when final, nothing follows.
type finder func(text []byte, final bool) (start, end int)

func (r *Redactor) find(text []byte, final bool) (start, end int) {
	for i, b := range text {
		longest := 0
		for _, p := range r.byFirst[b] {
			n, more := p.match(text[i:])
			if more && !final {
				return i, i
			}
			longest = max(longest, n)
		}
		if longest > 0 {
			return i, i + longest
		}
	}
	return len(text), len(text)
}

// maxAuthority bounds how far a URL's user and password are looked for, and so what a Writer holds back.
const maxAuthority = 2048

func findInURL(text []byte, final bool) (start, end int) {
	const opening = "://"
	for from := 0; ; {
		i := bytes.Index(text[from:], []byte(opening))
		if i < 0 {
			break
		}
		from += i + len(opening)
		authority := text[from:min(len(text), from+maxAuthority)]
		if n := bytes.IndexAny(authority, "/?#\" \t\r\n<>"); n >= 0 {
			authority = authority[:n]
		} else if !final && len(authority) < maxAuthority {
			return from - len(opening), from - len(opening)
		}
		colon, at := bytes.IndexByte(authority, ':'), bytes.LastIndexByte(authority, '@')
		if colon >= 0 && at > colon+1 {
			return from + colon + 1, from + at
		}
	}
	for n := len(opening) - 1; n > 0 && !final; n-- {
		if bytes.HasSuffix(text, []byte(opening[:n])) {
			return len(text) - n, len(text) - n
		}
	}
	return len(text), len(text)
}

// mask returns the part of text that is settled, masked, and the rest.
func mask(find finder, text []byte, final bool) (out, rest []byte) {
	for {
		start, end := find(text, final)
		if start == end && out == nil {
			return text[:start], text[start:]
		}
		out = append(out, text[:start]...)
		if start == end {
			return out, text[start:]
		}
		out = append(out, Mask...)
		text = text[end:]
	}
}

type writer struct {
	find finder
	to   io.Writer
	next *writer // a later stage, which Close also empties
	held []byte
}

func (w *writer) Write(p []byte) (int, error) {
	text := p
	if len(w.held) > 0 {
		w.held = append(w.held, p...)
		text = w.held
	}
	if err := w.pass(text, false); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *writer) Close() error {
	if err := w.pass(w.held, true); err != nil || w.next == nil {
		return err
	}
	return w.next.Close()
}

func (w *writer) pass(text []byte, final bool) (err error) {
	out, rest := mask(w.find, text, final)
	if len(out) > 0 {
		_, err = w.to.Write(out)
	}
	w.held = append(w.held[:0], rest...)
	return err
}
