package redact

import (
	"iter"
	"regexp"
	"strings"
)

// A place is where a credential belongs in a text.
type place struct {
	kind placeKind
	// name is the variable's or the parameter's name. For a URL's password it is the user.
	name string
	// start and end bound the value, without the quotes around it. quoted is how many bytes each quote has.
	start, end, quoted int
}

type placeKind int

const (
	passwordInURL placeKind = iota // scheme://user:value@host
	valueInQuery                   // ?name=value
	assignedValue                  // name=value, --name value, name: value, "name": "value", or scheme://value@host
)

// A textSort says what sort of text is searched.
type textSort int

const (
	// inName leaves out "name: value" and "--name value", which in the name of a task are mere words.
	inName textSort = iota
	inProse
	// inScript leaves out a URL's password that is only a reference to a variable.
	inScript
)

func maskPlaces(text string, sort textSort) string {
	// Most hosts and URLs end here, and the standalone proxy masks five strings for each request.
	hasByte := func(b byte) bool { return strings.IndexByte(text, b) >= 0 }
	if !hasByte('=') && !hasByte('@') && (sort == inName || !hasByte(':') && !strings.Contains(text, "--")) {
		return text
	}
	var out edit
	for p := range placesIn(text, sort) {
		out.mask(text, p.start, p.end)
	}
	return out.finish(text)
}

// placesIn yields the places of a text from left to right. None spans two lines, so a stream can be masked line by line.
func placesIn(text string, sort textSort) iter.Seq[place] {
	return func(yield func(place) bool) {
		// done is the end of the last place, and lineEnd that of the line that i is in.
		for i, done, lineEnd := 0, 0, 0; i < len(text); i++ {
			b := text[i]
			if b != ':' && b != '=' && (b != '-' || sort == inName) {
				continue
			}
			if i >= lineEnd {
				lineEnd = i + lineLength(text[i:])
			}
			var p place
			switch line := text[:lineEnd]; {
			case strings.HasPrefix(line[i:], "://"):
				var token place
				token, p = inAuthority(line, i+len("://"))
				if token.end > token.start {
					if done = token.end; !yield(token) {
						return
					}
					i = token.end - 1
				}
			case b == '=':
				p = afterEquals(line, i)
			case b == ':' && sort != inName:
				p = afterColon(line, i)
			case b == '-':
				p = afterOption(line, i)
			}
			if p.end <= p.start || p.start < done {
				continue
			}
			i, done = p.end-1, p.end
			// Whatever a URL's password is, masking it does no harm.
			always := p.kind == passwordInURL && sort != inScript
			if (always || p.holdsSecret(text)) && !yield(p) {
				return
			}
		}
	}
}

// holdsSecret reports whether the value is more than a switch, or a reference to a secret that is kept elsewhere.
func (p place) holdsSecret(text string) bool {
	value := text[p.start:p.end]
	return IsSecretValue(value) && (text[p.start-1] == '\'' || !expansion.MatchString(value))
}

func lineLength(text string) int {
	for i := range len(text) {
		if text[i] == '\n' || text[i] == '\r' {
			return i
		}
	}
	return len(text)
}

func indexOrEnd(text, chars string) int {
	if i := strings.IndexAny(text, chars); i >= 0 {
		return i
	}
	return len(text)
}

// maxAuthority bounds how far a URL's user and password are looked for.
const maxAuthority = 2048

// inAuthority returns the places of a URL's user, if that is a token, and of its password.
func inAuthority(line string, from int) (token, password place) {
	rest := line[from:min(len(line), from+maxAuthority)]
	if !strings.Contains(rest, "@") {
		return token, password
	}
	rest = rest[:indexOrEnd(rest, "\" \t<>")]
	authority := rest[:indexOrEnd(rest, "/?#")]
	colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
	// What follows the colon is no port, so the /, ? or # at which the authority seems to end is a part of the password.
	if at < 0 && colon >= 0 && !strings.HasPrefix(authority, "[") && !isPort(authority[colon+1:]) {
		at = strings.LastIndexByte(rest, '@')
	}
	if at < 0 {
		return token, password
	}
	if end := indexOrEnd(rest[:at], ":"); startsWithToken(rest[:at]) {
		token = place{kind: assignedValue, start: from, end: from + end}
	}
	if colon >= 0 && colon < at {
		password = place{kind: passwordInURL, name: rest[:colon], start: from + colon + 1, end: from + at}
	}
	return token, password
}

func isPort(text string) bool {
	return strings.Trim(text, "0123456789',;)") == "" && text != "" || expansion.MatchString(text)
}

// nameBefore returns where the name that ends at end starts.
func nameBefore(line string, end int) int {
	start := end
	for start > 0 && (isWordByte(line[start-1]) || line[start-1] == '.' || line[start-1] == '%') {
		start--
	}
	return start
}

func afterEquals(line string, equals int) place {
	end := len(strings.TrimRight(line[:equals], " "))
	start := nameBefore(line, end)
	name, before := line[start:end], line[:start]
	// JSON and HTML have their own spellings of &.
	if escaped, ok := strings.CutPrefix(name, "u0026"); ok && strings.HasSuffix(before, `\`) {
		name, before = escaped, "&"
	}
	if end == equals && (strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&") && !strings.HasSuffix(before, "&&") || strings.HasSuffix(before, "&amp;")) {
		rest := line[equals+1:]
		if !isSecretInQuery(name) && !nestsSecret(queryValue(rest[:min(len(rest), maxNested)])) {
			return place{}
		}
		return place{kind: valueInQuery, name: name, start: equals + 1, end: equals + 1 + len(queryValue(rest))}
	}
	if end == equals && strings.HasSuffix(before, ";") && strings.EqualFold(name, sessionInPath) {
		rest := line[equals+1:]
		return place{kind: valueInQuery, name: name, start: equals + 1, end: equals + 1 + len(queryValue(rest[:indexOrEnd(rest, pathValueEnds)]))}
	}
	if !IsSecretName(name) || strings.HasPrefix(line[equals:], "==") {
		return place{}
	}
	from := equals + 1
	if end < equals { // name = value
		from = len(line) - len(strings.TrimLeft(line[from:], " "))
	}
	return valueAt(line, from, quoteBefore(before))
}

// queryValue returns the value of a URL's parameter, with which text starts.
func queryValue(text string) string {
	text = text[:indexOrEnd(text, "&\" \t<>")]
	text, _, _ = strings.Cut(text, `\u0026`)
	text, _, _ = strings.Cut(text, `\n`)
	return strings.TrimRight(text, `'\,;)]}`)
}

// authScheme is the word before the credentials in an Authorization header.
var authScheme = regexp.MustCompile(`^(?i:basic|bearer|token|digest|negotiate|ntlm) `)

func afterColon(line string, colon int) place {
	quote := quoteBefore(line[:colon])
	if quote == "" && !strings.HasPrefix(line[colon:], ": ") {
		return place{}
	}
	end := colon - len(quote)
	start := nameBefore(line, end)
	name := line[start:end]
	// A test's log has "PASS: name".
	if !IsSecretName(name) || name == "PASS" {
		return place{}
	}
	from := len(line) - len(strings.TrimLeft(line[colon+1:], " "))
	before := strings.TrimRight(line[:start], " -")
	startsLine := before == "" || strings.HasSuffix(before, "\n")
	isHeader := strings.HasSuffix(strings.ToLower(name), "authorization")
	// In a sentence such as "cannot read the token: no such file", what follows the colon is no secret.
	if quote == "" && !startsLine && !isHeader && !strings.ContainsAny(name, "_-") && !strings.ContainsAny(before[len(before)-1:], `{,`) {
		return place{}
	}
	if from == len(line) || strings.IndexByte("{[|>", line[from]) >= 0 {
		return place{}
	}
	if isHeader {
		from += len(authScheme.FindString(line[from:]))
	}
	if startsLine && quote == "" && quoteAt(line[from:]) == "" {
		return place{kind: assignedValue, start: from, end: from + len(strings.TrimRight(line[from:], " \t"))}
	}
	if quote == "" {
		return valueAt(line, from, quoteBefore(line[:start]))
	}
	return valueAt(line, from, "")
}

func afterOption(line string, dash int) place {
	if !strings.HasPrefix(line[dash:], "--") || dash > 0 && isWordByte(line[dash-1]) {
		return place{}
	}
	end := dash
	for end < len(line) && isWordByte(line[end]) {
		end++
	}
	// An option such as --no-password or --ask-pass takes no value.
	name := line[dash+2 : end]
	if end+1 >= len(line) || line[end] != ' ' || strings.IndexByte("-<>|&", line[end+1]) >= 0 || !IsSecretName(name) ||
		strings.HasPrefix(name, "no-") || strings.HasPrefix(name, "ask-") {
		return place{}
	}
	return valueAt(line, end+1, "")
}

// Query masks the credentials in the query and the fragment of one URL, where only & ends a value, and a session's ID in its path.
func Query(url string) string {
	if !strings.Contains(url, "=") {
		return url
	}
	var out edit
	path := url[:indexOrEnd(url, "?#")]
	for i := indexOrEnd(path, ";") + 1; i < len(path); i += indexOrEnd(path[i:], ";") + 1 {
		name, value, _ := strings.Cut(path[i:i+indexOrEnd(path[i:], pathValueEnds)], "=")
		if value != "" && strings.EqualFold(name, sessionInPath) {
			out.mask(url, i+len(name)+1, i+len(name)+1+len(value))
		}
	}
	for i := len(path) + 1; i < len(url); {
		pair := url[i : i+indexOrEnd(url[i:], "&")]
		name, value, _ := strings.Cut(pair, "=")
		if value != "" && (isSecretInQuery(name) || nestsSecret(value)) {
			out.mask(url, i+len(name)+1, i+len(pair))
		}
		i += len(pair) + 1
	}
	return out.finish(url)
}
