package report

import (
	"cmp"
	"io"
	"net/url"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/version"
)

// fingerprintName has a version, as section 3.27.17 of SARIF 2.1.0 asks. A new way to compute the value needs a new name.
const fingerprintName = "proxygateIdentity/v1"

// sarifEscapes keeps text from being read as a placeholder (section 3.11.5) or as a link (section 3.11.6).
var sarifEscapes = strings.NewReplacer("{", "{{", "}", "}}", "](", `]\(`)

func sarifMessage(lines ...string) *sarif.Message {
	return sarif.NewTextMessage(sarifEscapes.Replace(phrase.Join("\n", lines...)))
}

// writeSARIF has a result for each finding that counts. Accepted and old findings are left out rather than marked
// as suppressed, since a viewer that ignores that mark would show them as alerts on a run that passed.
func writeSARIF(w io.Writer, r evidence.Report) error {
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(sarif.NewToolComponent().WithName("proxygate").WithVersion(version.String())))
	// What precedes the last slash is the run's category. With one for each scenario, their uploads do not replace each other.
	run.WithAutomationDetails(sarif.NewRunAutomationDetails().WithID("proxygate/" + url.PathEscape(r.Scenario) + "/"))
	for _, rule := range rulebook.All() {
		summary := sarif.NewMultiformatMessageString().WithText(sarifEscapes.Replace(rule.Summary))
		run.AddRule(rule.Name).WithShortDescription(summary).WithFullDescription(summary).WithHelp(summary).
			WithDefaultConfiguration(sarif.NewReportingConfiguration().WithLevel(rule.Default))
	}
	for _, f := range r.Findings {
		addResult(run, f)
	}
	run.AddInvocation(sarifInvocation(r))
	properties := sarif.NewPropertyBag().Add("verdict", r.Verdict)
	if r.Coverage != nil {
		properties.Add("sites", r.Coverage.Sites).Add("reached", r.Coverage.Reached)
	}
	return sarif.NewReport().AddRun(run.WithProperties(properties)).PrettyWrite(w)
}

func addResult(run *sarif.Run, f evidence.Finding) {
	d := describe(f, full)
	result := run.CreateResultForRule(f.Rule).WithLevel(kindOf(f.Severity)).
		WithMessage(sarifMessage(append([]string{d.headline()}, d.body(palette{})...)...)).
		WithPartialFingerprints(map[string]string{fingerprintName: f.Identity.Fingerprint()}).
		WithOccurrenceCount(cmp.Or(f.Count, 1))
	for i, s := range inRepository(f.Source) {
		location := sarifLocation(s.RepositoryPath()).WithMessage(sarifMessage(describeSource(s, full).What))
		location.PhysicalLocation.WithRegion(sarif.NewRegion().WithStartLine(s.Line))
		if i == 0 {
			result.AddLocation(location)
		} else {
			result.AddRelatedLocation(location.WithID(i))
		}
	}
	if len(result.Locations) == 0 {
		// GitHub refuses a whole file if one result has no location. This one claims no line.
		result.AddLocation(sarifLocation(rundir.ScenarioFile).WithMessage(sarifMessage("the scenario that is saved beside this report; the finding's source is not known")))
	}
}

func sarifLocation(path string) *sarif.Location {
	uri := (&url.URL{Path: path}).String()
	return sarif.NewLocationWithPhysicalLocation(sarif.NewPhysicalLocation().WithArtifactLocation(sarif.NewSimpleArtifactLocation(uri)))
}

// sarifInvocation tells a run that lacks evidence from one that found nothing: both may have no results.
func sarifInvocation(r evidence.Report) *sarif.Invocation {
	invocation := sarif.NewInvocation().WithExecutionSuccessful(!lacksEvidence(r))
	notify := func(level string, texts []string) {
		for _, text := range texts {
			invocation.AddToolExecutionNotification(sarif.NewNotification().WithLevel(level).WithMessage(sarifMessage(text)))
		}
	}
	notify(sarif.LevelError, shown(r.Gaps))
	notify(sarif.LevelNote, notesOf(r))
	return invocation
}
