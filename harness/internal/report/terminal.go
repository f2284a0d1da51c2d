package report

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
	"github.com/proxygate/proxygate/harness/scenario"
)

const (
	// maxShown is how many findings, or gaps, the terminal and GitHub's summary show.
	maxShown = 20
	// maxTerminalSites is low because a large project leaves dozens of sites unreached in every run.
	maxTerminalSites = 5
)

// TerminalOptions says how Terminal prints.
type TerminalOptions struct {
	Color bool
	// Dir is the folder that holds report.html, if there is one.
	Dir string
}

// ColorFor reports whether w is a terminal whose user has not asked for plain text (https://no-color.org).
func ColorFor(w io.Writer) bool {
	file, ok := w.(interface{ Fd() uintptr })
	return ok && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}

type style string

const (
	bold   style = "1"
	dim    style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
)

type palette struct{ color bool }

func (p palette) paint(s style, text string) string {
	if !p.color || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// Terminal prints a report in one write. The verdict comes last, where a
// reader of a long log looks. The exit status carries it too, so a failed write is not an error.
func Terminal(w io.Writer, r evidence.Report, o TerminalOptions) {
	p := palette{o.Color}
	var out strings.Builder
	for _, f := range r.Findings[:min(len(r.Findings), maxShown)] {
		tone := yellow
		if f.Severity == scenario.Error {
			tone = red
		}
		d := describe(f, brief)
		title := phrase.Join(" ", p.paint(tone, plain.Line(d.Severity)), p.paint(bold, plain.Line(d.Rule)), bracketed(d.Times))
		fmt.Fprintln(&out, phrase.Join(": ", p.paint(bold, lineStart(d.place())), title, plain.Line(d.Message)))
		for _, line := range d.body(p) {
			fmt.Fprintf(&out, "  %s\n", line)
		}
		out.WriteByte('\n')
	}
	if more := omitted(r.Findings); more != "" {
		fmt.Fprintf(&out, "%s\n\n", more)
	}
	list := func(s style, label string, lines []string) {
		for _, line := range lines {
			fmt.Fprintf(&out, "%s %s\n", p.paint(s, label), plain.Line(line))
		}
	}
	list(dim, "old:", oneLineEach(baseOf(r).Old))
	list(green, "fixed:", oneLineEach(baseOf(r).Fixed))
	list(yellow, "missing evidence:", shown(r.Gaps))
	list(dim, "not reached:", unreachedLines(r, maxTerminalSites))
	list(dim, "note:", notesOf(r))
	tone := cmp.Or(map[evidence.Verdict]style{evidence.Pass: green, evidence.Fail: red}[r.Verdict], yellow)
	fmt.Fprintf(&out, "%s %s\n", p.paint(tone, verdictWord(r.Verdict)), plain.Line(phrase.Join(": ", r.Scenario, totals(r))))
	if o.Dir != "" {
		fmt.Fprintf(&out, "  report:    %s\n", plain.Line(filepath.Join(o.Dir, rundir.HTMLFile)))
	}
	if r.Verdict != evidence.Pass && r.Reproduce != "" {
		fmt.Fprintf(&out, "  reproduce: %s\n", plain.Line(r.Reproduce))
	}
	_, _ = io.WriteString(w, out.String())
}

// lineStart escapes text that begins a line. More text follows it, which could complete a command to GitHub's runner.
func lineStart(text string) string {
	if text = plain.Line(text); strings.HasPrefix(strings.TrimSpace(text), "::") {
		return `\` + text
	}
	return text
}

func bracketed(text string) string {
	if text == "" {
		return ""
	}
	return "(" + text + ")"
}

// omitted counts, by rule, the findings beyond maxShown.
func omitted(findings []evidence.Finding) string {
	if len(findings) <= maxShown {
		return ""
	}
	var rules []string
	counts := map[string]int{}
	for _, f := range findings[maxShown:] {
		if counts[f.Rule]++; counts[f.Rule] == 1 {
			rules = append(rules, f.Rule)
		}
	}
	for i, rule := range rules {
		rules[i] = thousands(counts[rule]) + " " + rule
	}
	return plain.Line(fmt.Sprintf("Not shown: %s.", strings.Join(rules, ", ")))
}

// shown shortens a list of gaps or notes. A note is prose, so its line breaks become spaces.
func shown(all []string) []string {
	var out []string
	for _, text := range all[:min(len(all), maxShown)] {
		out = append(out, plain.Visible(head(strings.Join(strings.Fields(text), " "), full.sentence)))
	}
	if len(all) > maxShown {
		out = append(out, fmt.Sprintf("and %d more", len(all)-maxShown))
	}
	return out
}
