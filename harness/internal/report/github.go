package report

import (
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

const (
	// maxAnnotations is how many of each level GitHub shows for a step.
	maxAnnotations = 10
	// maxSummarySites keeps a summary far below the 1 MiB that GitHub accepts.
	maxSummarySites = 100
)

var (
	commandData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations writes GitHub workflow commands for the findings, and for a
// missing verdict. One for a finding with a source names that line, so that it appears on a pull request's diff.
func Annotations(w io.Writer, r evidence.Report) error {
	var out strings.Builder
	used := map[string]int{}
	annotate := func(level, where, title string, body []string) {
		if used[level]++; used[level] <= maxAnnotations {
			fmt.Fprintf(&out, "::%s %stitle=%s::%s\n", level, where,
				commandProperty.Replace(plain.Line(phrase.Join(": ", r.Scenario, title))), commandData.Replace(strings.Join(body, "\n")))
		}
	}
	if lacksEvidence(r) {
		body := []string{"Evidence is missing."}
		for _, gap := range shown(r.Gaps) {
			body = append(body, plain.Line(gap))
		}
		annotate("error", "", "missing evidence", body)
	}
	for _, f := range r.Findings {
		where := ""
		if sources := inRepository(f.Source); len(sources) > 0 {
			where = fmt.Sprintf("file=%s,line=%d,", commandProperty.Replace(plain.Line(sources[0].RepositoryPath())), sources[0].Line)
		}
		d := describe(f, brief)
		annotate(kindOf(f.Severity), where, d.Rule, append([]string{plain.Line(d.headline())}, d.body(palette{})...))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Summary writes Markdown for GitHub's step summary. Several may be appended to one file.
func Summary(w io.Writer, r evidence.Report) error {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s %s: %s\n\n", markdown(verdictWord(r.Verdict)), markdown(r.Scenario), totals(r))
	for _, f := range r.Findings[:min(len(r.Findings), maxShown)] {
		d := describe(f, brief)
		fmt.Fprintf(&out, "**%s**: %s\n\n", markdown(phrase.Join(" ", d.Severity, d.Rule, bracketed(d.Times))), markdown(d.headline()))
		preformatted(&out, d.body(palette{}))
	}
	if more := omitted(r.Findings); more != "" {
		fmt.Fprintf(&out, "%s\n\n", markdown(more))
	}
	for _, gap := range shown(r.Gaps) {
		fmt.Fprintf(&out, "**Missing evidence**: %s\n\n", markdown(gap))
	}
	for _, note := range notesOf(r) {
		fmt.Fprintf(&out, "Note: %s\n\n", markdown(note))
	}
	collapsed(&out, "Old findings, which the base has too", oneLineEach(baseOf(r).Old))
	collapsed(&out, "Findings that this change fixed", oneLineEach(baseOf(r).Fixed))
	collapsed(&out, "Proxy sites that were not reached", unreachedLines(r, maxSummarySites))
	if r.Verdict != evidence.Pass && r.Reproduce != "" {
		out.WriteString("Reproduce:\n\n")
		preformatted(&out, []string{plain.Visible(r.Reproduce)})
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// collapsed writes lines under a title that the reader can open. The title is not escaped.
func collapsed(out *strings.Builder, title string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(out, "<details><summary>%s</summary>\n\n", title)
		preformatted(out, lines)
		out.WriteString("</details>\n\n")
	}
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
