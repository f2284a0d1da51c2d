package report

import (
	"encoding/xml"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
	"github.com/proxygate/proxygate/harness/scenario"
)

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitTotals
	Skipped   int         `xml:"skipped,attr"`
	Timestamp string      `xml:"timestamp,attr,omitempty"`
	Cases     []junitCase `xml:"testcase"`
	Output    string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Time    string       `xml:"time,attr"`
	File    string       `xml:"file,attr,omitempty"`
	Line    int          `xml:"line,attr,omitempty"`
	Failure *junitResult `xml:"failure"`
	Error   *junitResult `xml:"error"`
	Skipped *junitResult `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitResult struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// writeJUnit has a case for the evidence, each finding and each step. It has
// a failure or an error exactly if the run did not pass.
func writeJUnit(w io.Writer, saved *rundir.Saved, r evidence.Report) error {
	name := plain.Visible(r.Scenario)
	output := append([]string{verdictWord(r.Verdict) + " " + phrase.Join(": ", name, totals(r))}, notesOf(r)...)
	for _, line := range unreachedLines(r, maxListedSites) {
		output = append(output, "not reached: "+line)
	}
	suite := junitSuite{Output: strings.Join(output, "\n")}
	suite.Cases = slices.Concat([]junitCase{evidenceCase(r)}, findingCases(r), stepCases(saved, r))
	seen := map[string]int{}
	for i := range suite.Cases {
		c := &suite.Cases[i]
		// GitLab keeps only one of the cases that share a name.
		if seen[c.Name]++; seen[c.Name] > 1 {
			c.Name += " #" + strconv.Itoa(seen[c.Name])
		}
		c.Class = name
		switch {
		case c.Failure != nil:
			suite.Failures++
		case c.Error != nil:
			suite.Errors++
		case c.Skipped != nil:
			suite.Skipped++
		}
	}
	suite.Name, suite.Tests, suite.Time = name, len(suite.Cases), seconds(stepSeconds(saved.Run))
	if started := saved.Run.Started; !started.IsZero() {
		suite.Timestamp = started.UTC().Format(time.RFC3339)
	}
	data, err := xml.MarshalIndent(junitSuites{junitTotals: suite.junitTotals, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	return err
}

func evidenceCase(r evidence.Report) junitCase {
	c := junitCase{Name: "the evidence is complete", Time: seconds(0)}
	if lacksEvidence(r) {
		text := append(shown(r.Gaps), labelled("reproduce:", plain.Visible(r.Reproduce)))
		c.Error = &junitResult{Message: "evidence is missing", Type: string(evidence.Inconclusive), Text: phrase.Join("\n", text...)}
	}
	return c
}

func findingCases(r evidence.Report) []junitCase {
	var cases []junitCase
	for i, f := range slices.Concat(r.Findings, r.Accepted, baseOf(r).Old) {
		d := describe(f, full)
		// The name has no line number, since a CI follows a case from run to run by its name.
		c := junitCase{Name: d.Rule + ": " + head(d.Message, 200), Time: seconds(0)}
		if sources := inRepository(f.Source); len(sources) > 0 {
			c.File, c.Line = plain.Visible(sources[0].RepositoryPath()), sources[0].Line
		}
		text := phrase.Join("\n", d.headline(), strings.Join(d.body(palette{}), "\n"))
		switch {
		case i >= len(r.Findings)+len(r.Accepted):
			c.Skipped, c.Output = &junitResult{Message: "the base has this finding too"}, text
		case i >= len(r.Findings):
			c.Skipped, c.Output = &junitResult{Message: phrase.Join(": ", "accepted by the baseline", plain.Visible(f.Reason))}, text
		case f.Severity == scenario.Error:
			c.Failure = &junitResult{Message: d.headline(), Type: d.Rule, Text: phrase.Join("\n", text, labelled("reproduce:", plain.Visible(r.Reproduce)))}
		default:
			c.Name, c.Output = d.Severity+" "+c.Name, text
		}
		cases = append(cases, c)
	}
	return cases
}

func stepCases(saved *rundir.Saved, r evidence.Report) []junitCase {
	var cases []junitCase
	for _, step := range stepsOf(saved) {
		c := junitCase{Name: "step " + plain.Visible(step.Name), Time: seconds(step.Seconds)}
		if !step.Outcome.Successful() {
			if slices.ContainsFunc(r.Findings, func(f evidence.Finding) bool { return f.Rule == rulebook.StepFailed && f.Step == step.Name }) {
				continue // its finding is its case
			}
			c.Skipped = &junitResult{Message: plain.Visible(string(step.Outcome))}
		}
		cases = append(cases, c)
	}
	return cases
}

func seconds(s float64) string { return strconv.FormatFloat(s, 'f', 3, 64) }
