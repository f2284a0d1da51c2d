// Package redact keeps secrets out of every output. It masks two things:
//
//   - the secrets that it has been told of, wherever they stand and however a program has spelt or cut them;
//   - whatever stands where a credential belongs, as in a URL's query or in TOKEN=value.
//
// A secret can be an ordinary word, such as "test", which also occurs in host names and paths. Rules compare those,
// so masking the word there would change a verdict. String masks such a secret, and Name does not.
package redact

import (
	"strings"
	"sync"
	"unicode"
)

// Mask stands in for a secret. It keeps a URL parseable.
const Mask = "REDACTED"

// Redactor masks secrets. The zero value and nil know of none, and still mask
// what stands where a credential belongs. It is safe for concurrent use.
type Redactor struct {
	mu sync.RWMutex
	// public holds the names that Public was given.
	public map[string]bool
	// added keeps a secret from being prepared twice.
	added map[secret]bool

	// passwords are the proxies' whole passwords, for Contains.
	passwords patternSet
	// inText is masked by String, and inNames, which is a part of it, also by Name.
	inText, inNames patternSet
	// words are masked by String where they stand alone.
	words []string
	// fragments are the parts of a proxy's password, with the text that shows them to be in a URL.
	fragments []fragment
}

// New returns a Redactor that knows a proxy's credentials.
func New(user, password string) *Redactor {
	r := &Redactor{}
	r.AddPassword(user, password)
	return r
}

// none stands in for a nil Redactor.
var none Redactor

// read locks r for reading, and returns the lock for the caller to release.
func (r *Redactor) read() (*Redactor, *sync.RWMutex) {
	if r == nil {
		r = &none
	}
	r.mu.RLock()
	return r, &r.mu
}

// String masks text that only people read, such as a log or a message.
func (r *Redactor) String(s string) string {
	r, lock := r.read()
	defer lock.RUnlock()
	return r.maskLines(r.inText.mask(s))
}

// maskLines does the part of String that needs to see whole lines.
func (r *Redactor) maskLines(s string) string {
	s = r.maskFragments(s)
	for _, word := range r.words {
		s = maskWord(s, word)
	}
	return maskPlaces(s, inProse)
}

// Name masks a value that rules compare or parse, such as a host, a path or a task's name.
// It leaves a secret that could be there by chance, unless it stands where a credential belongs.
func (r *Redactor) Name(s string) string {
	r, lock := r.read()
	defer lock.RUnlock()
	return maskPlaces(r.maskFragments(r.inNames.mask(s)), inName)
}

// URL masks a URL's host as Name does, and the rest as String does. A value in its query may hold any character but &.
func (r *Redactor) URL(s string) string {
	// The whole URL is masked first, since a password may hold a slash.
	s = Query(r.Name(s))
	if !r.hasOrdinarySecrets() {
		return s
	}
	_, afterScheme, _ := strings.Cut(s, "://")
	end := strings.IndexAny(afterScheme, "/?")
	if end < 0 {
		return s
	}
	end += len(s) - len(afterScheme)
	return s[:end] + r.String(s[end:])
}

func (r *Redactor) hasOrdinarySecrets() bool {
	r, lock := r.read()
	defer lock.RUnlock()
	return len(r.words) > 0 || r.inText.size > r.inNames.size
}

// Value masks a string of unknown purpose. One with white space in it is text, unless it is a public name.
func (r *Redactor) Value(s string) string {
	switch {
	case s == "":
		return s
	case strings.ContainsFunc(s, unicode.IsSpace) && !r.isPublic(s):
		return r.String(s)
	case strings.HasPrefix(s, "http://"), strings.HasPrefix(s, "https://"):
		return r.URL(s)
	}
	return r.Name(s)
}

func (r *Redactor) isPublic(s string) bool {
	r, lock := r.read()
	defer lock.RUnlock()
	return r.public[s]
}

// Contains reports whether text holds a proxy's whole password, in any spelling.
func (r *Redactor) Contains(text []byte) bool {
	r, lock := r.read()
	defer lock.RUnlock()
	start, end := r.passwords.find(text, true)
	return end > start
}
