package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// compare adds what is known of a job's base to its saved run, the head, and judges that again.
// After an error the run still says that its comparison is not finished, and cannot pass.
func (b Batch) compare(ctx context.Context, job Job, head Result) (Result, error) {
	if head.Saved == nil {
		return head, nil
	}
	base, err := b.collectBase(ctx, job, head)
	if err != nil {
		return head, fmt.Errorf("%s could not be compared with %s: %w", job.Scenario.Name, job.Change.rev, err)
	}
	writer, err := rundir.Append(head.Saved.Dir, job.Scenario)
	if err != nil {
		return head, err
	}
	defer writer.Close()
	saved, err := rundir.Open(head.Saved.Dir)
	if err != nil {
		return head, err
	}
	if saved.Run.Lab != head.Saved.Run.Lab {
		return head, fmt.Errorf("another run has replaced the evidence in %s", saved.Dir)
	}
	saved.Run.Base = base
	if err = writer.Save(saved.Run); err == nil {
		saved, err = rundir.Open(saved.Dir)
	}
	if err != nil {
		return head, err
	}
	return b.publish(saved, b.Judge(saved)), nil
}

// collectBase does only the work that the head's result calls for. An error is trouble with this machine or the engine.
func (b Batch) collectBase(ctx context.Context, job Job, head Result) (*evidence.Base, error) {
	change, base := job.Change, *head.Saved.Run.Base
	base.Complete = true
	needsRun := len(head.Report.Findings) > 0
	inDoubt := len(rules.UnreachedByAny(head.Report.Coverage, &base)) + len(rules.UnparsedSiteFiles(head.Report.Coverage))
	needsSites := inDoubt > 0 && rules.Counts(job.Scenario, b.Only, rulebook.SiteUnreached)
	if !needsRun && !needsSites {
		return &base, nil
	}
	past, err := change.repository.Past(ctx, change.commit)
	if err != nil {
		return nil, err
	}
	defer func() { _ = past.Remove() }()
	sc, notes, unfit := change.before(ctx, past)
	if unfit == nil {
		if b.Mirror != "" {
			sc.Internet.Mirror = job.Scenario.Internet.Mirror
		}
		unfit = lab.Check(sc, b.Record && sc.Internet.Mirror != "")
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case needsRun && unfit != nil:
		// The change may be what makes the project runnable. Counting everything cannot hide a finding.
		base.Notes = []string{fmt.Sprintf("every finding counts, because the project cannot be run as it was at %s: %v", change.rev, unfit)}
	case needsRun:
		var limits []string
		if base.Findings, limits, err = b.findBaseFindings(ctx, job, head.Saved.Run, past.Dir, sc); err != nil {
			return nil, err
		}
		base.Ran, base.Notes = true, append(notes, limits...)
	}
	if needsSites {
		found, err := b.findBaseSites(ctx, job, head.Saved.Run, past, sc)
		if err != nil {
			return nil, err
		}
		base.Sites, base.Unread, base.SitesError = found.Sites, found.Unread, found.Error
	}
	return &base, nil
}

// findBaseFindings returns the findings of the base's scenario, from the cache or from a run, and notes on what that run lacked.
func (b Batch) findBaseFindings(ctx context.Context, job Job, head evidence.Run, copyDir string, sc *scenario.Scenario) (found map[string]evidence.Finding, notes []string, err error) {
	inputs, projects := resolved(sc, fixturesOf(sc)), projectsOf(sc)
	for _, step := range sc.Steps {
		inputs = append(append(inputs, resolved(sc, sourcesOf(&step))...), projects[step.Name])
	}
	// The head's projects count because the findings are stored with their paths.
	cache, err := newBaseCache(head, copyDir, sc, fmt.Sprintln("findings", projectsOf(job.Scenario), b.PauseAfter), inputs)
	if err != nil {
		return nil, nil, err
	}
	if cache.load(&found) {
		b.Console.tell("[%s] the base, commit %.9s, was run before: using its findings", job.Scenario.Name, job.Change.commit)
		return found, nil, nil
	}
	judged, err := b.runBase(ctx, job, sc)
	if err == nil {
		found, err = findingsByKey(judged.Findings, sc, job.Scenario)
	}
	// A failed step may have been bad luck, which the cache must not make permanent.
	switch at := slices.IndexFunc(judged.Findings, func(f evidence.Finding) bool { return f.Rule == rulebook.StepFailed }); {
	case err != nil:
	case at >= 0:
		notes = append(notes, fmt.Sprintf("at the base, %s; findings that it did not reach count as new", judged.Findings[at].Message))
	case len(judged.Gaps) > 0:
		notes = append(notes, "the run of the base lacks evidence, so an old finding may count as new: "+judged.Gaps[0])
	default:
		cache.store(found)
	}
	return found, notes, err
}

// runBase runs a base's scenario, and judges it by every rule. Its evidence is not kept.
func (b Batch) runBase(ctx context.Context, job Job, sc *scenario.Scenario) (evidence.Report, error) {
	out, err := os.MkdirTemp("", "proxygate-base-run-")
	if err != nil {
		return evidence.Report{}, err
	}
	defer os.RemoveAll(out)
	steps, err := b.stepsOf(sc)
	if err != nil {
		steps = sc.Steps // the step to pause after is new
	}
	options := Options{
		Policy:  Policy{Only: rulebook.Names(), asBase: true},
		Options: lab.Options{Out: filepath.Join(out, "run"), Record: b.Record && sc.Internet.Mirror != ""},
	}
	defer b.Console.Follow(job.Scenario.Name+" at base", &options.Options)()
	result, err := Run(ctx, sc, steps, options)
	if ctx.Err() != nil {
		return result.Report, context.Cause(ctx)
	}
	if result.Saved == nil {
		return result.Report, errors.Join(err, errors.New(strings.Join(result.Report.Gaps, "; ")))
	}
	return result.Report, nil
}

// findingsByKey indexes a base's findings. Where one names a file of the project on the controller, it gets the head's path.
func findingsByKey(findings []evidence.Finding, base, head *scenario.Scenario) (map[string]evidence.Finding, error) {
	encoded := func(path string) string {
		text, _ := json.Marshal(path + "/")
		return strings.Trim(string(text), `"`)
	}
	var pairs []string
	today := projectsOf(head)
	for step, project := range projectsOf(base) {
		if today[step] != "" {
			pairs = append(pairs, encoded(project), encoded(today[step]))
		}
	}
	text, err := json.Marshal(findings)
	if err != nil {
		return nil, err
	}
	var moved []evidence.Finding
	if err := json.Unmarshal([]byte(strings.NewReplacer(pairs...).Replace(string(text))), &moved); err != nil {
		return nil, err
	}
	byKey := map[string]evidence.Finding{}
	// Errors come first, and one of them must win over a warning with the same key.
	for _, f := range slices.Backward(moved) {
		f.Flow = nil
		byKey[rules.KeyOf(f.Identity)] = f
	}
	return byKey, nil
}
