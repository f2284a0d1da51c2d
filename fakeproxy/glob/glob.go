// Package glob matches the patterns of scenarios. Unlike in path.Match, *
// crosses slashes and brackets are plain text: task names and URLs hold both.
//
// It is not part of proxygate's API and may change in any release. It can be imported only
// because several top-level folders of this module share it.
package glob

import "slices"

// Match reports whether all of text matches pattern, where * is any text and ? any one byte.
func Match(pattern, text string) bool {
	p, t := 0, 0
	star, resume := -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, t
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == text[t]):
			p++
			t++
		case star >= 0:
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// MatchAny reports whether text matches one of the patterns.
func MatchAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, text) })
}
