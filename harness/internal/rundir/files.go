package rundir

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/proxygate/proxygate/harness/evidence"
)

// The files of an output folder. To add one, add a line here: the file is then protected from being overwritten,
// and is removed with the rest of its run.
//
// A report or a document has a regular expression that matches the start of the file only if proxygate wrote it.
// It must keep matching what earlier releases wrote. A file of lines is recognised by the fields of its first line.
// It may name the field of run.json that counts its lines, so that the rules can notice a file that was cut short.
var (
	RunFile      = add("run.json", document, matches(`^\{\s*"version": ?\d+,\s*"proxygate":`))
	ScenarioFile = add("scenario.yaml", document, matches(`(?m)^# Saved by proxygate`))

	Flows     = addLines[evidence.Flow]("flows.jsonl", func(run *evidence.Run) *int { return &run.Flows })
	Snapshots = addLines[evidence.Snapshot]("settings.jsonl", func(run *evidence.Run) *int { return &run.Snapshots })
	Lookups   = addLines[evidence.Lookup]("lookups.jsonl", nil)
	Tasks     = addLines[evidence.Task]("tasks.jsonl", func(run *evidence.Run) *int { return &run.Tasks })
	Analyses  = addLines[evidence.Analysis]("sites.jsonl", func(run *evidence.Run) *int { return &run.Analyses })

	ReportFile = add("report.json", report, matches(`^\{\s*"version": \d+,\s*"scenario": ".*",\s*"verdict": "`))
	JUnitFile  = add("junit.xml", report, matches(`<testcase name="the evidence is complete"`))
	SARIFFile  = add("report.sarif", report, matches(`"automationDetails": \{\s*"id": "proxygate/`))
	HTMLFile   = add("report.html", report, matches(` · proxygate</title>`))
	HARFile    = add("flows.har", report, matches(`"creator":\{"name":"proxygate"`))

	// Excerpts is written after judging, like a report, since only the lines around the findings' sources are kept.
	Excerpts = Lines[evidence.Excerpt]{Name: add("excerpts.jsonl", report, hasFieldsOf[evidence.Excerpt])}

	CAFile = add("ca.pem", certificate, isProxyCA)
)

// The subfolders of an output folder. The names of their files depend on the run.
const (
	LogsDir     = "logs"
	JournalsDir = "journals"
)

// A kind says when a file is written and when it is removed.
type kind int

const (
	// A document describes the run, and is replaced as a whole.
	document kind = iota
	// A file of lines holds evidence as JSON Lines, and grows during the run.
	lines
	// A report is derived from the evidence, and is removed before the evidence changes.
	report
	// A certificate is written only by the standalone proxy.
	certificate
)

// A file is a row of the table above.
type file struct {
	name string
	kind kind
	// isOurs reports whether a file that starts with these bytes was written by proxygate.
	isOurs func(start []byte) bool
	// count is nil unless run.json counts the file's lines.
	count func(*evidence.Run) *int
}

var files []file

func add(name string, kind kind, isOurs func([]byte) bool) string {
	files = append(files, file{name: name, kind: kind, isOurs: isOurs})
	return name
}

func addLines[T any](name string, count func(*evidence.Run) *int) Lines[T] {
	files = append(files, file{name: name, kind: lines, isOurs: hasFieldsOf[T], count: count})
	return Lines[T]{Name: name}
}

func matches(pattern string) func([]byte) bool { return regexp.MustCompile(pattern).Match }

// hasFieldsOf reports whether the first line has all the fields that every T is written with.
func hasFieldsOf[T any](start []byte) bool {
	var required map[string]json.RawMessage
	if zero, err := json.Marshal(new(T)); err != nil || json.Unmarshal(zero, &required) != nil {
		return false
	}
	// The line is not decoded, since start may end in the middle of it.
	line, _, _ := bytes.Cut(start, []byte("\n"))
	for name := range required {
		if !bytes.Contains(line, []byte(`"`+name+`":`)) {
			return false
		}
	}
	return bytes.HasPrefix(line, []byte(`{"`))
}
