package redact

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A pattern is a secret as a sequence of symbols. Each may be spelt in its own way,
// because encoders differ in which characters they escape.
type pattern []*symbol

// A symbol is a trie of the spellings of one character.
type symbol struct {
	keys     []byte
	children []*symbol
	complete bool
}

func (s *symbol) child(b byte) *symbol {
	for i, key := range s.keys {
		if key == b {
			return s.children[i]
		}
	}
	return nil
}

func newSymbol(spellings []string) *symbol {
	root := &symbol{}
	for _, spelling := range spellings {
		node := root
		for _, b := range []byte(spelling) {
			next := node.child(b)
			if next == nil {
				next = &symbol{}
				node.keys, node.children = append(node.keys, b), append(node.children, next)
			}
			node = next
		}
		node.complete = true
	}
	return root
}

// match returns the length of the longest match at the start of text, and whether more text could give a longer one.
// It follows all readings at once: backtracking would be exponential in a run of backslashes.
func (p pattern) match(text []byte) (end int, more bool) {
	var a, b [8]int
	offsets, next := append(a[:0], 0), b[:0]
	for _, sym := range p {
		for _, i := range offsets {
			for node := sym; node != nil; i++ {
				if node.complete && !slices.Contains(next, i) {
					next = append(next, i)
				}
				if i == len(text) {
					more = more || len(node.keys) > 0
					break
				}
				node = node.child(text[i])
			}
		}
		if len(next) == 0 {
			return 0, more
		}
		offsets, next = next, offsets[:0]
	}
	return slices.Max(offsets), more
}

// minBase64 is the shortest secret, in bytes, whose base64 does not turn up by chance in every certificate bundle.
const minBase64 = 4

// symbols keeps each symbol that has been built, since there are few and building one takes dozens of spellings.
var symbols sync.Map

func symbolFor[K comparable](key K, spellings func() []string) *symbol {
	built, ok := symbols.Load(key)
	if !ok {
		built, _ = symbols.LoadOrStore(key, newSymbol(spellings()))
	}
	return built.(*symbol)
}

// plainPattern matches text with each character spelt in any way.
func plainPattern(text string) pattern {
	var plain pattern
	for text != "" {
		_, size := utf8.DecodeRuneInString(text)
		plain = append(plain, symbolFor(strings.Clone(text[:size]), func() []string { return spellings(text[:size]) }))
		text = text[size:]
	}
	return plain
}

// base64Patterns match a secret inside base64, alone or after its user's name.
func base64Patterns(user, secret string) (all []pattern) {
	// Programs encode a URL with its escapes, or forget to undo them for the Basic header.
	for _, spelt := range slices.Compact([]string{secret, escapeReserved(secret)}) {
		texts := []string{spelt}
		if user != "" {
			texts = append(texts, user+":"+spelt)
		}
		for _, text := range texts {
			for offset := 0; offset < 3 && len(text) >= minBase64; offset++ {
				all = append(all, base64Pattern(text, offset))
			}
		}
	}
	return all
}

func escapeReserved(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if alphanumeric(rune(b)) || strings.IndexByte("-._~", b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}

func alphanumeric(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// base64Pattern matches text where it starts offset bytes into a group of three.
// The characters at its edges share bits with its neighbours, so several fit there.
func base64Pattern(text string, offset int) pattern {
	first, end := offset*8, (offset+len(text))*8
	var p pattern
	for start := first / 6 * 6; start < end; start += 6 {
		var known, value byte
		for bit := start; bit < start+6; bit++ {
			known, value = known<<1, value<<1
			if bit >= first && bit < end {
				known |= 1
				value |= text[bit/8-offset] >> (7 - bit%8) & 1
			}
		}
		digit := base64Digit{known: known, value: value, first: len(p) == 0}
		p = append(p, symbolFor(digit, digit.spellings))
	}
	return p
}

// A base64Digit is a character of base64 of which the known bits have the given value.
type base64Digit struct {
	known, value byte
	first        bool
}

func (d base64Digit) spellings() (forms []string) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	for digit := range byte(len(alphabet)) {
		if digit&d.known != d.value {
			continue
		}
		switch char := alphabet[digit : digit+1]; char {
		case "+":
			forms = append(forms, "+", "-", "%2B", "%2b", `\u002b`, `\u002B`, "&#43;")
		case "/":
			forms = append(forms, "/", "_", "%2F", "%2f", `\/`)
		default:
			forms = append(forms, char)
		}
	}
	if !d.first {
		// base64(1) and MIME wrap their lines.
		for _, form := range forms {
			forms = append(forms, "\n"+form, "\r\n"+form, `\n`+form)
		}
	}
	return forms
}

// special holds the spellings that follow no rule: those of C, HTML, shells, YAML, systemd and forms.
var special = map[string][]string{
	"\a": {`\a`}, "\b": {`\b`}, "\f": {`\f`}, "\n": {`\n`}, "\r": {`\r`}, "\t": {`\t`}, "\v": {`\v`},
	"&": {"&amp;"}, "<": {"&lt;"}, ">": {"&gt;"}, `"`: {"&quot;"},
	"'": {"&apos;", "''", `'\''`, `'"'"'`},
	"%": {"%%"}, "$": {"$$"}, " ": {"+"},
}

// spellings lists the ways to write one character, or one byte that is not UTF-8.
func spellings(char string) []string {
	forms := append([]string{char}, special[char]...)
	hex := func(format string, values ...rune) {
		var lower, upper string
		for _, value := range values {
			lower += fmt.Sprintf(format+"x", value)
			upper += fmt.Sprintf(format+"X", value)
		}
		forms = append(forms, lower, upper)
	}
	var octets, units []rune
	var octal string
	for _, b := range []byte(char) {
		octets = append(octets, rune(b))
		octal += fmt.Sprintf(`\%03o`, b)
	}
	// Once, doubled for systemd, and encoded twice.
	for _, percent := range []string{"%%", "%%%%", "%%25"} {
		hex(percent+"%02", octets...)
	}
	r, _ := utf8.DecodeRuneInString(char)
	for _, unit := range utf16.Encode([]rune{r}) {
		units = append(units, rune(unit))
	}
	hex(`\x%02`, octets...)
	hex(`\u%04`, units...)
	hex(`\U%08`, r)
	if r <= unicode.MaxLatin1 {
		hex(`\x%02`, r)
	}
	forms = append(forms, octal, fmt.Sprintf("&#%d;", r), fmt.Sprintf("&#x%x;", r), fmt.Sprintf("&#x%X;", r))
	if !alphanumeric(r) {
		forms = append(forms, `\`+char)
	}
	// Quoting nests: Ansible prints JSON that holds a Python string that holds a shell command.
	quoters := []*strings.Replacer{
		strings.NewReplacer(`\`, `\\`),
		strings.NewReplacer(`\`, `\\`, `"`, `\"`),
		strings.NewReplacer(`\`, `\\`, `'`, `\'`),
	}
	for range 3 {
		for _, form := range forms {
			for _, quoter := range quoters {
				forms = append(forms, quoter.Replace(form))
			}
		}
		slices.Sort(forms)
		forms = slices.Compact(forms)
	}
	return forms
}
