package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
	"github.com/proxygate/proxygate/harness/scenario"
)

// sizeLimits is how much of a finding a format has room for.
type sizeLimits struct{ sentence, names, excerpt, detailLines, detailWidth int }

var (
	brief = sizeLimits{sentence: 600, names: 6, excerpt: 96, detailLines: 12, detailWidth: 300}
	full  = sizeLimits{sentence: 4000, names: 50, excerpt: 600, detailLines: 200, detailWidth: 2000}
)

// finding is a finding put into words, once for every format. Its text is
// shortened and holds no control characters; each format adds its own escaping.
type finding struct {
	Rule, Severity string
	Message        string
	// Times is empty for a finding that was seen once.
	Times   string
	Sources []source
	Facts   []fact
	Excerpt *excerpt
	Detail  []string
	Hint    string
}

type fact struct{ Label, Value string }

// excerpt is a line, cut around its bad part.
type excerpt struct{ Before, Bad, After string }

func describe(f evidence.Finding, limits sizeLimits) finding {
	sentence := func(s string) string { return plain.Visible(head(s, limits.sentence)) }
	out := finding{
		Rule: sentence(f.Rule), Severity: sentence(string(f.Severity)), Message: sentence(f.Message), Hint: sentence(f.Hint),
		Excerpt: excerptOf(f.Text, f.Mark, limits.excerpt),
		Detail:  lines(f.Detail, limits.detailLines, limits.detailWidth),
	}
	for _, s := range f.Source {
		out.Sources = append(out.Sources, describeSource(s, limits))
	}
	if f.Count > 1 {
		out.Times = count(f.Count, "time")
	}
	for _, candidate := range []fact{
		{"accepted", f.Reason},
		{"who", phrase.Join(", ", labelled("component", f.Component), f.Unit, labelled("pod", f.Pod), phrase.Join(" ", f.Exe, f.Script))},
		{"task", taskOf(f.Actor)},
		{"where", phrase.Join("; ", names("step", f.Step, f.Steps, limits.names), names("node", f.Node, f.Nodes, limits.names))},
		{"flow", flowOf(f)},
		{"file", placeOf(f.Place)},
	} {
		if candidate.Value != "" {
			out.Facts = append(out.Facts, fact{candidate.Label, sentence(candidate.Value)})
		}
	}
	return out
}

func taskOf(a evidence.Actor) string {
	task := a.Task
	if !strings.HasPrefix(task, a.Role+" : ") {
		task = phrase.Join(" : ", a.Role, task)
	}
	if task != "" && (a.Unit != "" || a.Pod != "") {
		task += " (running at the time)"
	}
	return task
}

func names(noun, first string, all []string, most int) string {
	switch {
	case len(all) < 2:
		return labelled(noun, first)
	case len(all) > most:
		return fmt.Sprintf("%ss %s and %d more", noun, strings.Join(all[:most], ", "), len(all)-most)
	}
	return noun + "s " + strings.Join(all, ", ")
}

func flowOf(f evidence.Finding) string {
	flow := f.Flow
	if flow == nil {
		return f.Target
	}
	if flow.Route == evidence.Direct {
		return phrase.Join(", ", "direct to "+flow.Target, labelled("dialled as", flow.Address), flow.Protocol)
	}
	return phrase.Join(", ", phrase.Join(" ", flow.Method, cmp.Or(flow.URL, flow.Target), "through the", flow.Proxy, "proxy"), resultOf(*flow))
}

func resultOf(flow evidence.Flow) string {
	status := ""
	if flow.Status != 0 {
		status = strconv.Itoa(flow.Status)
	}
	return phrase.Join(" ", status, string(flow.Problem))
}

func placeOf(p evidence.Place) string {
	if p.File == "" || p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// excerptOf cuts text to about width bytes. The bad part gets at least half of them, if it needs that.
func excerptOf(text string, mark [2]int, width int) *excerpt {
	text = strings.TrimRight(text, "\r\n")
	if text == "" {
		return nil
	}
	start := runeStart(text, mark[0])
	end := max(start, runeStart(text, mark[1]))
	if start == end {
		start, end = 0, 0
	}
	before, bad, after := strings.TrimLeft(text[:start], " \t"), text[start:end], text[end:]
	keepBad := min(len(bad), max(width/2, width-len(before)-len(after)))
	keepBefore := min(len(before), max((width-keepBad)*2/3, width-keepBad-len(after)))
	return &excerpt{
		Before: plain.Visible(tail(before, keepBefore)),
		Bad:    plain.Visible(head(bad, keepBad)),
		After:  plain.Visible(head(after, width-keepBad-keepBefore)),
	}
}

// carets is the line that goes under the excerpt, or "" if nothing is marked.
func (e *excerpt) carets() string {
	if e.Bad == "" {
		return ""
	}
	return strings.Repeat(" ", ansi.StringWidth(e.Before)) + strings.Repeat("^", max(1, ansi.StringWidth(e.Bad)))
}

// place is the file:line of the first source, or "".
func (f finding) place() string {
	if len(f.Sources) == 0 {
		return ""
	}
	return f.Sources[0].Place
}

// headline is the message, with the first source before it.
func (f finding) headline() string { return phrase.Join(": ", f.place(), f.Message) }

// body is what follows the first source and the message, in the formats that are plain text.
func (f finding) body(p palette) []string {
	var out []string
	row := func(label, value string) { out = append(out, p.paint(dim, fmt.Sprintf("%-6s", label))+" "+value) }
	for _, s := range f.Sources[min(1, len(f.Sources)):] {
		row("also", plain.Line(s.String()))
	}
	for _, fact := range f.Facts {
		row(fact.Label, plain.Line(fact.Value))
	}
	if e := f.Excerpt; e != nil {
		if whole := e.Before + e.Bad + e.After; plain.Line(whole) != whole {
			// Escaping would shift the mark, and the command may span its borders.
			row("line", plain.Line(whole))
		} else {
			row("line", e.Before+p.paint(red, e.Bad)+e.After)
			if carets := e.carets(); carets != "" {
				out = append(out, strings.Repeat(" ", 7)+p.paint(red, carets))
			}
		}
	}
	for _, line := range f.Detail {
		out = append(out, strings.TrimRight(p.paint(dim, "     |")+" "+plain.Line(line), " "))
	}
	if f.Hint != "" {
		row("try", plain.Line(f.Hint))
	}
	return out
}

// totals says in a few words what a report holds, and how much of the project was tested.
func totals(r evidence.Report) string {
	errors := 0
	for _, f := range r.Findings {
		if f.Severity == scenario.Error {
			errors++
		}
	}
	some := func(n int, noun string) string {
		if n == 0 {
			return ""
		}
		return count(n, noun)
	}
	counted := phrase.Join(", ", some(errors, "error"), some(len(r.Findings)-errors, "warning"))
	base := baseOf(r)
	if r.Base != nil {
		counted = cmp.Or(counted, "no new findings")
	}
	return phrase.Join("; ", cmp.Or(phrase.Join(", ", counted, some(len(r.Accepted), "accepted finding"),
		some(len(base.Old), "old finding"), some(len(base.Fixed), "fixed finding"), some(len(r.Gaps), "gap")), "no findings"), coverageSummary(r))
}

func lacksEvidence(r evidence.Report) bool {
	return r.Verdict == evidence.Inconclusive || len(r.Gaps) > 0
}

func verdictWord(v evidence.Verdict) string { return plain.Visible(strings.ToUpper(string(v))) }
