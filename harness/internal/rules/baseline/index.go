package baseline

import (
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
)

// Index finds the entries that accept a finding, in a time that does not grow with the number of entries.
//
// Entries are grouped by shape: which of their fields are plain text, and how long the plain ends of the globs are.
// A baseline has few shapes, however long it is. For each shape, the same parts are cut from the finding
// and looked up in a map, and only the entries found there are tried.
type Index struct {
	entries []Entry
	shapes  map[shape]map[string][]int
}

// Index indexes the entries that the baseline has now.
func (b *Baseline) Index() *Index {
	x := &Index{shapes: map[shape]map[string][]int{}}
	if b != nil {
		x.catchUp(b.Accept)
	}
	return x
}

// catchUp indexes the entries that were appended since the last call.
func (x *Index) catchUp(entries []Entry) {
	for i := len(x.entries); i < len(entries); i++ {
		patterns := entries[i].patterns()
		s, inner := shapeOf(patterns)
		if x.shapes[s] == nil {
			x.shapes[s] = map[string][]int{}
		}
		ends, _ := s.endsOf(patterns)
		x.shapes[s][ends+inner] = append(x.shapes[s][ends+inner], i)
	}
	x.entries = entries
}

// Accepting returns the positions of the entries that accept a finding of a scenario, in order.
func (x *Index) Accepting(scenario string, f evidence.Finding) []int {
	var found []int
	for _, texts := range spellingsOf(scenario, f) {
		for s, byKey := range x.shapes {
			ends, ok := s.endsOf(texts)
			if !ok {
				continue
			}
			text := texts[s.innerField]
			if s.innerLength == 0 {
				text = ""
			}
			for at := 0; at+s.innerLength <= len(text); at++ {
				found = append(found, byKey[ends+text[at:at+s.innerLength]]...)
			}
		}
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(i int) bool { return !x.entries[i].Accepts(scenario, f) })
}

// fields are an entry's patterns, or the texts of a finding that they are compared with.
type fields [13]string

func (e Entry) patterns() fields {
	return fields{e.Rule, e.Scenario, e.Step, e.Node, e.Component, e.Unit, e.Pod, e.Exe, e.Script, e.Task, e.Target, e.File, e.Cause}
}

// spellingsOf gives a finding's fields once for each way in which an entry may name its program.
func spellingsOf(scenario string, f evidence.Finding) (all []fields) {
	actor := actorOf(f)
	for _, exe := range programNames(actor.Exe) {
		for _, script := range programNames(actor.Script) {
			all = append(all, fields{f.Rule, scenario, f.Step, f.Node, f.Component, actor.Unit, actor.Pod, exe, script, actor.Task, f.Target, f.File, f.Cause})
		}
	}
	return all
}

// shape says which parts of an entry's patterns are plain text.
type shape struct {
	fields [len(fields{})]struct {
		// whole is set for a pattern with no wildcard. Otherwise head and tail count the bytes before the first and after the last.
		whole      bool
		head, tail int
	}
	// innerField and innerLength describe the longest plain text that stands between two wildcards, as in *text*.
	innerField, innerLength int
}

// shapeOf also returns the longest plain text between two wildcards.
func shapeOf(patterns fields) (s shape, inner string) {
	const wildcards = "*?"
	for i, pattern := range patterns {
		first, last := strings.IndexAny(pattern, wildcards), strings.LastIndexAny(pattern, wildcards)
		if first < 0 {
			s.fields[i].whole = pattern != ""
			continue
		}
		s.fields[i].head, s.fields[i].tail = first, len(pattern)-last-1
		for text := range strings.FieldsFuncSeq(pattern[first:last], func(r rune) bool { return strings.ContainsRune(wildcards, r) }) {
			if len(text) > len(inner) {
				inner, s.innerField, s.innerLength = text, i, len(text)
			}
		}
	}
	return s, inner
}

// endsOf joins the parts of texts that the shape has at fixed positions. It reports false if a text is too short for that.
func (s *shape) endsOf(texts fields) (string, bool) {
	key := make([]byte, 0, 256)
	for i, field := range s.fields {
		switch text := texts[i]; {
		case field.whole:
			key = append(append(key, text...), 0)
		case len(text) < field.head+field.tail:
			return "", false
		default:
			key = append(append(key, text[:field.head]...), text[len(text)-field.tail:]...)
		}
	}
	return string(key), true
}
