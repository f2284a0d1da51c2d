package redact

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/proxygate/proxygate/fakeproxy/glob"
)

const (
	// A value shorter than minWord is masked only where a credential belongs: anywhere else it is chance.
	minWord = 4
	// A value shorter than minDistinctive is always ordinary.
	minDistinctive = 6
	// An ordinary value shorter than minAnywhere is masked only where it stands alone.
	minAnywhere = 8
	// maxCuts bounds the starts and ends of one password that are looked for.
	maxCuts = 16
)

// Shells, systemd and pam_env cut an unquoted value at shellCuts. URL parsers also cut a password at urlCuts.
const (
	shellCuts = " \t\r\n;#&|<>()$`\\'\""
	urlCuts   = shellCuts + "@:/?%[]{}!*,="
)

type secret struct {
	user, value string
	proxy       bool
}

// Public declares names and globs that rules compare, such as those of nodes and components.
// A secret that is added later and coincides with one of them counts as ordinary.
func (r *Redactor) Public(names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.public == nil {
		r.public = map[string]bool{}
	}
	for _, name := range names {
		r.public[name] = true
	}
}

// AddPassword adds a proxy's password. Installers put it into URLs, often unquoted, so every piece of it is masked too.
func (r *Redactor) AddPassword(user, password string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isNew(secret{user: user, value: password, proxy: true}) {
		return
	}
	whole, encoded := plainPattern(password), base64Patterns(user, password)
	r.passwords.add(append(encoded, whole)...)
	r.inText.add(encoded...)
	distinctive := !r.isOrdinary(password)
	switch {
	case distinctive:
		r.inNames.add(append(encoded, whole)...)
		r.inText.add(whole)
	case len(password) >= minWord:
		r.inText.add(whole)
	default:
		r.words = append(r.words, password)
	}

	r.fragments = append(r.fragments, fragment{":", password, "@"}, fragment{"//" + user + ":", password, ""})
	starts, ends := startsAndEnds(password)
	for _, start := range starts {
		r.fragments = append(r.fragments, fragment{"//" + user + ":", start, ""})
	}
	for _, end := range ends {
		r.fragments = append(r.fragments, fragment{"", end, "@"})
	}
	// Longest first, or a short one would leave the rest of a longer one.
	slices.SortStableFunc(r.fragments, func(a, b fragment) int { return cmp.Compare(len(b.secret), len(a.secret)) })
	for _, piece := range slices.Concat(starts, ends, piecesOf(password)) {
		if piece != password {
			r.addValue(piece, distinctive)
		}
		// A piece that is taken for a host is looked up in lower case.
		if lower := strings.ToLower(piece); lower != piece && !r.isOrdinary(lower) {
			r.addValue(lower, distinctive)
		}
	}
}

// AddSecret adds the value of a variable whose name marks it as secret.
func (r *Redactor) AddSecret(value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if value = strings.TrimSpace(value); !IsSecretValue(value) || !r.isNew(secret{value: value}) {
		return
	}
	r.addValue(value, true)
	if len(value) >= minDistinctive {
		r.inText.add(base64Patterns("", value)...)
	}
	// The value may be a whole file, such as a key. Only the pieces that look random are its secret.
	for _, piece := range piecesOf(value) {
		if piece != value && !r.isOrdinary(piece) && !strings.Contains(piece, "://") && !strings.HasPrefix(piece, "--") {
			r.addValue(piece, false)
		}
	}
}

// AddFrom adds the secrets that stand where a credential belongs in a text, such as a script.
func (r *Redactor) AddFrom(text string) {
	for p := range placesIn(text, inScript) {
		value := text[p.start:p.end]
		switch p.kind {
		case passwordInURL:
			if strings.ContainsAny(strings.ReplaceAll(value, "%", ""), urlCuts) {
				r.AddPassword(p.name, value)
			}
			r.AddSecret(unescapeURL(value))
		case valueInQuery:
			if isCertainInQuery(p.name) {
				r.AddSecret(unescapeURL(value))
			} else if nestsSecret(value) {
				r.AddFrom(value)
			}
		default:
			r.AddSecret(value)
			r.AddSecret(unquote(text[p.start-p.quoted : p.end+p.quoted]))
		}
	}
}

// AddFromScript is AddFrom for a shell script. In a here-document, which is
// usually a file of variables, an unquoted value runs to the end of its line.
func (r *Redactor) AddFromScript(script string) {
	r.AddFrom(script)
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return
	}
	for node := range syntax.Preorder(parsed) {
		if redirect, ok := node.(*syntax.Redirect); ok && redirect.Hdoc != nil {
			for line := range strings.Lines(script[redirect.Hdoc.Pos().Offset():min(redirect.Hdoc.End().Offset(), uint(len(script)))]) {
				name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
				if nameBefore(name, len(name)) == 0 && IsSecretName(name) && quoteAt(value) == "" && !expansion.MatchString(value) {
					r.AddSecret(value)
				}
			}
		}
	}
}

func (r *Redactor) isNew(s secret) bool {
	if s.value == "" || s.value == Mask || r.added[s] {
		return false
	}
	if r.added == nil {
		r.added = map[secret]bool{}
	}
	r.added[s] = true
	return true
}

// addValue masks a value in text. With alsoInNames it is masked in names too, unless it is ordinary.
func (r *Redactor) addValue(value string, alsoInNames bool) {
	ordinary := r.isOrdinary(value)
	switch {
	case len(value) < minWord || strings.Contains(Mask, value):
	case ordinary && len(value) < minAnywhere:
		if !slices.Contains(r.words, value) {
			r.words = append(r.words, value)
		}
	default:
		r.inText.add(plainPattern(value))
		if alsoInNames && !ordinary {
			r.inNames.add(plainPattern(value))
		}
	}
}

// startsAndEnds lists what is left of a password before and after each character at which it may be cut.
func startsAndEnds(password string) (starts, ends []string) {
	for i := range len(password) {
		if strings.IndexByte(urlCuts, password[i]) < 0 || len(starts) >= maxCuts {
			continue
		}
		if i > 0 {
			starts = append(starts, password[:i])
		}
		if i+1 < len(password) {
			ends = append(ends, password[i+1:])
		}
	}
	return starts, ends
}

// piecesOf lists the pieces that a shell or a URL parser would cut a value into.
func piecesOf(value string) (pieces []string) {
	for _, cuts := range []string{" \t\r\n", shellCuts, urlCuts} {
		pieces = append(pieces, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(cuts, r) })...)
	}
	slices.Sort(pieces)
	return slices.Compact(pieces)
}

// plainWord is a word as people write it: in lower case, capitalised, or in upper case.
const plainWord = `([A-Z]?[a-z]{1,13}|[A-Z]{1,13})`

// ordinaryShape matches the values, other than hosts, that also occur by chance among programs, files and tasks.
var ordinaryShape = regexp.MustCompile(`^(` + strings.Join([]string{
	plainWord + `([-_ ]` + plainWord + `)?`, // containerd, kube-apiserver, HTTP_PROXY
	`([A-Z][a-z]{3,11}){2}`,                 // NetworkManager
	`python3`,                               // the one program with a digit in its name that the rules know
	`([-_]?` + plainWord + `)?([./:]+(` + plainWord + `[-_])*` + plainWord + `?)+`, // bin/curl, Acquire::http::Proxy
	`/[a-z]+(/[\w.@-]+)*/?`,                 // /etc/apt/apt.conf.d/90proxy
	`[a-z]+://[a-z\d.:\[\]-]+(/[a-z./-]*)?`, // http://proxy.lab.test:3128
	`v?\d{1,3}(\.\d{1,3})+`,                 // v1.6.20
}, "|") + `)$`)

var (
	hostName = regexp.MustCompile(`^(\*?\.)?([a-z\d-]+\.)+[a-z]{2,10}\.?$|^[a-z]{1,12}$`)
	withPort = regexp.MustCompile(`:\d{2,5}$`)
)

// isOrdinary reports whether a value could be, or be a part of, a name that rules compare.
func (r *Redactor) isOrdinary(value string) bool {
	if utf8.RuneCountInString(value) < minDistinctive || ordinaryShape.MatchString(value) {
		return true
	}
	if !slices.ContainsFunc(strings.Split(value, ","), func(item string) bool { return !isHost(item) }) {
		return true
	}
	for name := range r.public {
		isPhrase := strings.ContainsFunc(name, unicode.IsSpace)
		if name == value || !isPhrase && strings.Contains(name, value) || len(strings.Trim(name, "*")) >= minWord && glob.Match(name, value) {
			return true
		}
	}
	return false
}

func isHost(text string) bool {
	_, errAddress := netip.ParseAddr(text)
	_, errWithPort := netip.ParseAddrPort(text)
	_, errRange := netip.ParsePrefix(text)
	return errAddress == nil || errWithPort == nil || errRange == nil || hostName.MatchString(withPort.ReplaceAllString(text, ""))
}
