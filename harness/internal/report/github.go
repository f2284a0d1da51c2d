package report

import (
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
	"github.com/proxygate/proxygate/harness/scenario"
)

// maxAnnotations is how many of each level GitHub shows for a step.
const maxAnnotations = 10

var (
	commandData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations writes GitHub workflow commands for the findings, and for a
// missing verdict. They name no file: a finding's file is on a node, not in the repository.
func Annotations(w io.Writer, r evidence.Report) error {
	var out strings.Builder
	used := map[string]int{}
	annotate := func(level, title string, body []string) {
		if used[level]++; used[level] <= maxAnnotations {
			fmt.Fprintf(&out, "::%s title=%s::%s\n", level,
				commandProperty.Replace(plain.Line(phrase.Join(": ", r.Scenario, title))), commandData.Replace(strings.Join(body, "\n")))
		}
	}
	if r.Verdict == evidence.Inconclusive || len(r.Gaps) > 0 {
		body := []string{"Evidence is missing."}
		for _, gap := range shown(r.Gaps) {
			body = append(body, plain.Line(gap))
		}
		annotate("error", "missing evidence", body)
	}
	for _, f := range r.Findings {
		level := "warning"
		if f.Severity == scenario.Error {
			level = "error"
		}
		d := describe(f, brief)
		annotate(level, d.Rule, append([]string{plain.Line(d.Message)}, d.body(palette{})...))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Summary writes Markdown for GitHub's step summary. Several may be appended to one file.
func Summary(w io.Writer, r evidence.Report) error {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s %s: %s\n\n", markdown(verdictWord(r.Verdict)), markdown(r.Scenario), tally(r))
	for _, f := range r.Findings[:min(len(r.Findings), maxShown)] {
		d := describe(f, brief)
		fmt.Fprintf(&out, "**%s**: %s\n\n", markdown(phrase.Join(" ", d.Severity, d.Rule, bracketed(d.Times))), markdown(d.Message))
		preformatted(&out, d.body(palette{}))
	}
	if more := omitted(r.Findings); more != "" {
		fmt.Fprintf(&out, "%s\n\n", markdown(more))
	}
	for _, gap := range shown(r.Gaps) {
		fmt.Fprintf(&out, "**Missing evidence**: %s\n\n", markdown(gap))
	}
	for _, note := range shown(r.Notes) {
		fmt.Fprintf(&out, "Note: %s\n\n", markdown(note))
	}
	if r.Verdict != evidence.Pass && r.Reproduce != "" {
		out.WriteString("Reproduce:\n\n")
		preformatted(&out, []string{plain.Visible(r.Reproduce)})
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// preformatted uses an HTML block, in which Markdown is not read and which escaped text cannot end.
func preformatted(out *strings.Builder, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(out, "<pre>\n%s\n</pre>\n\n", html.EscapeString(strings.Join(lines, "\n")))
	}
}

// markdown escapes text that stands inside a line.
func markdown(text string) string {
	var out strings.Builder
	for _, r := range html.EscapeString(plain.Visible(text)) {
		if strings.ContainsRune("\\`*_[]!|~$:@", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}
