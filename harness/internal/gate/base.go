package gate

import (
	"cmp"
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
	"github.com/proxygate/proxygate/harness/internal/project/git"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// compare adds what is known of a job's base to its saved run, the head, and judges that again. It does only the work that the head's result calls for.
// After an error the run still says that its comparison is not finished, and cannot pass.
func (b Batch) compare(ctx context.Context, job Job, head Result) (Result, error) {
	if head.Saved == nil {
		return head, nil
	}
	base := *head.Saved.Run.Base
	if len(head.Report.Findings) > 0 {
		before, err := b.findBaseFindings(ctx, job, head.Saved.Run.Nodes)
		if err != nil {
			return head, uncompared(job, err)
		}
		before.addTo(&base)
	}
	inDoubt := len(rules.UnreachedByAny(head.Report.Coverage, &base)) + len(rules.UnparsedSiteFiles(head.Report.Coverage))
	if inDoubt > 0 && rules.Counts(job.Scenario, b.Only, rulebook.SiteUnreached) {
		sites, err := b.findBaseSites(ctx, job, head.Saved.Run)
		if err != nil {
			return head, uncompared(job, err)
		}
		sites.addTo(&base)
	}
	return b.saveBase(job, head, base)
}

func uncompared(job Job, err error) error {
	return fmt.Errorf("%s could not be compared with %s: %w", job.Scenario.Name, job.Change.rev, err)
}

// saveBase completes a saved run with its base, and writes its reports again.
func (b Batch) saveBase(job Job, head Result, base evidence.Base) (Result, error) {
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
	base.Complete, saved.Run.Base = true, &base
	if err = writer.Save(saved.Run); err == nil {
		saved, err = rundir.Open(saved.Dir)
	}
	if err != nil {
		return head, err
	}
	return b.publish(saved, b.Judge(saved)), nil
}

// earlier is a job as it was at its base.
type earlier struct {
	*git.Past
	// scenario may be nil if unfit says why the base cannot be run.
	scenario *scenario.Scenario
	unfit    error
	notes    []string
}

// earlierJob copies the files of a job's base. The caller must Remove them.
func (b Batch) earlierJob(ctx context.Context, job Job) (e earlier, err error) {
	if e.Past, err = job.Change.repository.Past(ctx, job.Change.commit); err != nil {
		return e, err
	}
	if e.scenario, e.notes, e.unfit = job.Change.before(ctx, e.Past); e.unfit == nil {
		if b.Mirror != "" {
			e.scenario.Internet.Mirror = job.Scenario.Internet.Mirror
		}
		e.unfit = lab.Check(e.scenario, b.Record && e.scenario.Internet.Mirror != "")
	}
	if ctx.Err() != nil {
		return e, errors.Join(context.Cause(ctx), e.Remove())
	}
	return e, nil
}

// baseRun is what a run of a base gave. The exported fields are cached.
type baseRun struct {
	Findings []evidence.Finding
	// Projects has the folder that each step's project was in, and Images the ID of each image, by its name.
	Projects, Images map[string]string
	// byKey has the findings as the head is compared with them. It is nil if the base cannot be run.
	byKey map[string]evidence.Finding
	notes []string
}

func (r baseRun) addTo(base *evidence.Base) {
	base.Ran, base.Findings, base.Notes = r.byKey != nil, r.byKey, append(base.Notes, r.notes...)
}

// usedImagesOf reports whether none of the images of these nodes has been replaced since the base ran.
func (r baseRun) usedImagesOf(nodes []evidence.Node) bool {
	return !slices.ContainsFunc(nodes, func(node evidence.Node) bool { return cmp.Or(r.Images[node.Image], node.ImageID) != node.ImageID })
}

// findBaseFindings returns the findings of the base's scenario, from the cache or from a run. head has the nodes of the change's run, if it has ended.
// An error is trouble with this machine or the engine.
func (b Batch) findBaseFindings(ctx context.Context, job Job, head []evidence.Node) (baseRun, error) {
	before, err := b.earlierJob(ctx, job)
	if err != nil {
		return baseRun{}, err
	}
	defer func() { _ = before.Remove() }()
	if before.unfit != nil {
		// The change may be what makes the project runnable. Counting everything cannot hide a finding.
		return baseRun{notes: []string{fmt.Sprintf("every finding counts, because the project cannot be run as it was at %s: %v", job.Change.rev, before.unfit)}}, nil
	}
	cache, err := b.findingsCache(before.Dir, before.scenario)
	if err != nil {
		return baseRun{}, err
	}
	var found baseRun
	if cache.load(&found) && found.usedImagesOf(head) {
		b.Console.tell("[%s] the base, commit %.9s, was run before: using its findings", job.Scenario.Name, job.Change.commit)
	} else {
		result, err := b.runBase(ctx, job, before.scenario)
		if err != nil {
			return baseRun{}, err
		}
		found = keepAsBase(cache, before.scenario, result)
	}
	found.notes = append(before.notes, found.notes...)
	found.byKey, err = findingsByKey(found.Findings, found.Projects, job.Scenario)
	return found, err
}

// findingsCache is where the findings of a scenario are kept. copyDir is as in newBaseCache.
func (b Batch) findingsCache(copyDir string, sc *scenario.Scenario) (baseCache, error) {
	inputs, projects := resolved(sc, fixturesOf(sc)), projectsOf(sc)
	for _, step := range sc.Steps {
		inputs = append(append(inputs, resolved(sc, sourcesOf(&step))...), projects[step.Name])
	}
	return newBaseCache(copyDir, sc, fmt.Sprintln("findings", b.PauseAfter), inputs)
}

// asBase judges the run of a base by every rule.
var asBase = Policy{Only: rulebook.Names(), asBase: true}

// keepAsBase caches a run that asBase has judged, unless it is incomplete: a failed step may have been bad luck, which the cache must not make permanent.
func keepAsBase(cache baseCache, sc *scenario.Scenario, result Result) baseRun {
	judged := result.Report
	found := baseRun{Findings: judged.Findings, Projects: projectsOf(sc), Images: imagesOf(result.Saved.Run)}
	switch at := slices.IndexFunc(judged.Findings, func(f evidence.Finding) bool { return f.Rule == rulebook.StepFailed }); {
	case at >= 0:
		found.notes = []string{fmt.Sprintf("at the base, %s; findings that it did not reach count as new", judged.Findings[at].Message)}
	case len(judged.Gaps) > 0:
		found.notes = []string{"the run of the base lacks evidence, so an old finding may count as new: " + judged.Gaps[0]}
	default:
		cache.store(found)
	}
	return found
}

// keepForChanges saves the changes that start from a job's commit their own run of it.
func (b Batch) keepForChanges(job Job, saved *rundir.Saved) {
	if cache, err := b.findingsCache("", job.Scenario); err == nil {
		keepAsBase(cache, job.Scenario, Result{Saved: saved, Report: asBase.Judge(saved)})
	}
}

func imagesOf(run evidence.Run) map[string]string {
	images := map[string]string{}
	for _, node := range run.Nodes {
		images[node.Image] = node.ImageID
	}
	return images
}

// runBase runs a base's scenario, and judges it by every rule. Its evidence is not kept.
func (b Batch) runBase(ctx context.Context, job Job, sc *scenario.Scenario) (Result, error) {
	out, err := os.MkdirTemp("", "proxygate-base-run-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(out)
	steps, err := b.stepsOf(sc)
	if err != nil {
		steps = sc.Steps // the step to pause after is new
	}
	options := Options{
		Policy:  asBase,
		Options: lab.Options{Out: filepath.Join(out, "run"), Record: b.Record && sc.Internet.Mirror != ""},
	}
	defer b.Console.Follow(job.Scenario.Name+" at base", &options.Options)()
	result, err := Run(ctx, sc, steps, options)
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	if result.Saved == nil {
		return result, errors.Join(err, errors.New(strings.Join(result.Report.Gaps, "; ")))
	}
	return result, nil
}

// findingsByKey indexes a base's findings. Where one names a file of the project on the controller, it gets the head's path.
func findingsByKey(findings []evidence.Finding, projects map[string]string, head *scenario.Scenario) (map[string]evidence.Finding, error) {
	encoded := func(path string) string {
		text, _ := json.Marshal(path + "/")
		return strings.Trim(string(text), `"`)
	}
	var pairs []string
	today := projectsOf(head)
	for step, project := range projects {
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
