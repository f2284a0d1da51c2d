package redact

import "strings"

// A patternSet finds any of many patterns in a text.
type patternSet struct {
	// byFirst lists the patterns that can begin with each byte. It is nil while the set is empty.
	byFirst *[256][]candidate
	size    int
}

// A candidate is a pattern with the bytes that can come second. Most are ruled out by that alone.
type candidate struct {
	pattern pattern
	second  [256]bool
}

func (s *patternSet) add(patterns ...pattern) {
	for _, p := range patterns {
		if s.size++; s.byFirst == nil {
			s.byFirst = new([256][]candidate)
		}
		for _, first := range p[0].keys {
			c := candidate{pattern: p}
			for second := range c.second {
				end, more := p.match([]byte{first, byte(second)})
				c.second[second] = end > 0 || more
			}
			s.byFirst[first] = append(s.byFirst[first], c)
		}
	}
}

// find returns the first match in text. If there is none, start equals end, and the text from there
// on cannot be judged without what follows it. final says that nothing follows.
func (s *patternSet) find(text []byte, final bool) (start, end int) {
	for i := 0; i < len(text) && s.byFirst != nil; i++ {
		longest := 0
		candidates := s.byFirst[text[i]]
		for c := range candidates {
			if i+1 < len(text) && !candidates[c].second[text[i+1]] {
				continue
			}
			n, more := candidates[c].pattern.match(text[i:])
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

// maskStart returns the part of text that can be judged without what follows, masked, and the rest.
func (s *patternSet) maskStart(text []byte, final bool) (out, rest []byte) {
	for {
		start, end := s.find(text, final)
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

func (s *patternSet) mask(text string) string {
	if s.size == 0 {
		return text
	}
	if out, _ := s.maskStart([]byte(text), true); string(out) != text {
		return string(out)
	}
	return text
}

// maskWord masks a word where it is not a part of a longer word, a host name or a path.
func maskWord(text, word string) string {
	return maskWhere(text, fragment{secret: word}, func(before, after string) bool {
		escaped := len(before) >= 2 && before[len(before)-2] == '\\' // as in "\nword"
		joinedBefore := before != "" && !escaped && (isWordByte(before[len(before)-1]) || strings.ContainsAny(before[len(before)-1:], "./"))
		after = strings.TrimPrefix(after, ".")
		return !joinedBefore && (after == "" || !isWordByte(after[0]) && after[0] != '/')
	})
}

// A fragment is a part of a password that is recognised by what stands beside it.
type fragment struct{ before, secret, after string }

func (r *Redactor) maskFragments(text string) string {
	for _, f := range r.fragments {
		text = maskWhere(text, f, func(before, after string) bool {
			if f.after == "" {
				return after == "" || !isWordByte(after[0])
			}
			return f.before != "" || before == "" || !isWordByte(before[len(before)-1])
		})
	}
	return text
}

// maskWhere masks the secret of each occurrence of a fragment for which fits holds, given the text around it.
func maskWhere(text string, f fragment, fits func(before, after string) bool) string {
	if !strings.Contains(text, f.secret) {
		return text
	}
	var out edit
	whole := f.before + f.secret + f.after
	for from := 0; ; {
		i := strings.Index(text[from:], whole)
		if i < 0 {
			return out.finish(text)
		}
		start, end := from+i, from+i+len(whole)
		if from = start + 1; fits(text[:start], text[end:]) {
			out.mask(text, start+len(f.before), end-len(f.after))
			from = end
		}
	}
}

func isWordByte(b byte) bool { return alphanumeric(rune(b)) || b == '_' || b == '-' }

// An edit is a copy of a text with parts masked, from left to right. It copies nothing until a part is masked.
type edit struct {
	out  []byte
	done int
}

func (e *edit) mask(text string, start, end int) {
	e.out, e.done = append(append(e.out, text[e.done:start]...), Mask...), end
}

func (e *edit) finish(text string) string {
	if e.out == nil {
		return text
	}
	return string(append(e.out, text[e.done:]...))
}
