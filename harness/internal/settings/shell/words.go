package shell

import (
	"io/fs"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	sh "mvdan.cc/sh/v3/syntax"
)

// word expands a word, without splitting it. The library's own expansion is
// used only for quoting: it would run commands, and has no bound on a result's size.
func (s *Shell) word(word *sh.Word) string {
	if word == nil {
		return ""
	}
	if rest, ok := strings.CutPrefix(word.Lit(), "~/"); ok {
		return s.values["HOME"] + "/" + rest
	}
	return s.parts(word.Parts, false)
}

func (s *Shell) parts(parts []sh.WordPart, quoted bool) string {
	var out strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *sh.Lit:
			out.WriteString(unescape(part.Value, quoted))
		case *sh.SglQuoted:
			text, _ := expand.Literal(&expand.Config{}, &sh.Word{Parts: []sh.WordPart{part}})
			out.WriteString(text)
		case *sh.DblQuoted:
			out.WriteString(s.parts(part.Parts, true))
		case *sh.ParamExp:
			out.WriteString(s.parameter(part))
		default:
			out.WriteString(unknownText)
		}
		if out.Len() > maxValue {
			break
		}
	}
	return s.bounded(out.String())
}

func (s *Shell) bounded(text string) string {
	if s.expanded += len(text); len(text) > maxValue || s.spent() {
		return unknownText
	}
	return text
}

func unescape(text string, quoted bool) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("\"\\$`", text[i+1]) >= 0) {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

func (s *Shell) parameter(p *sh.ParamExp) string {
	if p.Param == nil || p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil || !sh.ValidName(p.Param.Value) {
		return unknownText
	}
	value, isSet := s.values[p.Param.Value]
	// "no_proxy=$no_proxy,more" is an idiom that expects the variable to be unset at times.
	if p.Exp == nil && !isSet && s.UnknownCaller && s.assigning && !isProxyName(p.Param.Value) {
		return "${" + p.Param.Value + "}" + computed
	}
	if p.Exp == nil {
		return value
	}
	switch p.Exp.Op {
	case sh.DefaultUnsetOrNull, sh.AssignUnsetOrNull, sh.AlternateUnsetOrNull:
		isSet = value != ""
	}
	switch p.Exp.Op {
	case sh.DefaultUnset, sh.DefaultUnsetOrNull, sh.AssignUnset, sh.AssignUnsetOrNull:
		if !isSet {
			return s.word(p.Exp.Word)
		}
		return value
	case sh.AlternateUnset, sh.AlternateUnsetOrNull:
		if isSet {
			return s.word(p.Exp.Word)
		}
		return ""
	}
	return unknownText
}

func (s *Shell) words(words []*sh.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = s.word(word)
	}
	return texts
}

// fields expands words, with their braces and file patterns.
func (s *Shell) fields(words []*sh.Word) []string {
	const maxBraces = 2
	var fields []string
	for _, word := range words {
		if word == nil {
			continue
		}
		variants := []*sh.Word{word}
		// "export {http,https}_proxy=..." is an idiom. A range could be of any size.
		if text := s.word(word); len(text) < 4096 && strings.Count(text, "{") <= maxBraces && !strings.Contains(text, "..") && hasPlainBraces(word) {
			if split := *word; sh.SplitBraces(&split) {
				variants = nil
				for variant, err := range expand.BracesSeq(&expand.Config{}, &split) {
					if err != nil {
						break
					}
					variants = append(variants, variant)
				}
			}
		}
		for _, text := range s.words(variants) {
			if strings.HasPrefix(text, "/") && strings.ContainsAny(text, "*?[") {
				s.statements += maxStatements / 100
				if !s.spent() {
					fields = append(fields, s.files.Glob(text)...)
				}
			} else {
				fields = append(fields, text)
			}
		}
	}
	return fields
}

// hasPlainBraces looks only at the first part, since SplitBraces is not needed for any other use.
func hasPlainBraces(word *sh.Word) bool {
	literal, ok := word.Parts[0].(*sh.Lit)
	return ok && strings.Contains(literal.Value, "{")
}

// test decides the arguments of test or [.
func (s *Shell) test(args []string) status {
	if len(args) > 0 && args[len(args)-1] == "]" {
		args = args[:len(args)-1]
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, computed) }) {
		return unknown
	}
	switch {
	case len(args) > 1 && args[0] == "!":
		return s.test(args[1:]).not()
	case len(args) == 1:
		return statusOf(args[0] != "")
	case len(args) == 2:
		return s.unary(args[0], args[1])
	case len(args) == 3 && (args[1] == "=" || args[1] == "==" || args[1] == "!="):
		return statusOf((args[0] == args[2]) == (args[1] != "!="))
	}
	return unknown
}

func (s *Shell) unary(operator, operand string) status {
	var want func(fs.FileMode) bool
	switch operator {
	case "-n", "-z":
		return statusOf((operand == "") == (operator == "-z"))
	case "-e", "-r":
		want = func(fs.FileMode) bool { return true }
	case "-f":
		want = fs.FileMode.IsRegular
	case "-d":
		want = fs.FileMode.IsDir
	default:
		return unknown
	}
	mode, ok := s.files.Mode(operand)
	return statusOf(ok && operand != "" && want(mode))
}

// testClause decides [[ ]].
func (s *Shell) testClause(test sh.TestExpr) status {
	switch test := test.(type) {
	case *sh.Word:
		return s.test([]string{s.word(test)})
	case *sh.ParenTest:
		return s.testClause(test.X)
	case *sh.UnaryTest:
		if test.Op == sh.TsNot {
			return s.testClause(test.X).not()
		}
		if operand, ok := test.X.(*sh.Word); ok {
			return s.test([]string{test.Op.String(), s.word(operand)})
		}
	case *sh.BinaryTest:
		if test.Op == sh.AndTest || test.Op == sh.OrTest {
			return combine(s.testClause(test.X), s.testClause(test.Y), test.Op == sh.AndTest)
		}
		left, leftOK := test.X.(*sh.Word)
		right, rightOK := test.Y.(*sh.Word)
		if leftOK && rightOK && !strings.ContainsAny(s.word(right), "*?[") {
			return s.test([]string{s.word(left), test.Op.String(), s.word(right)})
		}
	}
	return unknown
}
