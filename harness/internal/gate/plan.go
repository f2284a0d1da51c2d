package gate

import (
	"context"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Plan judges one change to one project with several scenarios, each of which has the same nodes and steps at the base.
type Plan struct {
	// Jobs all have a Change. The first reports the changed proxy sites that none of them reached.
	Jobs []Job
	// MightReach, if set, lists the jobs that might reach some of these places, the likeliest first.
	// The plan goes on with those that have not run, for as long as a changed site is unreached.
	MightReach func([]evidence.Source) []Job
}

// RunPlan is Run for a plan. The results are in the order of the plan's jobs, followed by those that it went on with.
func (b Batch) RunPlan(ctx context.Context, plan Plan) ([]Result, error) {
	if err := b.prepare(plan.Jobs); err != nil {
		return nil, err
	}
	runs, err := b.runRound(ctx, plan.Jobs, true)
	if err != nil {
		return nil, err
	}
	lead := runs[0]
	for lead.trouble == nil && lead.result.Saved != nil {
		open := b.judgeSites(lead, runs, plan.MightReach != nil)
		next := plan.untried(open, runs)
		if len(next) == 0 {
			break
		}
		// The verdict cannot become a pass any more, and a run that stopped early says nothing of what it would have reached.
		if slices.ContainsFunc(runs[1:], func(r *planned) bool { return r.result.Report.Verdict != evidence.Pass }) || failsAnyway(lead.result.Report) {
			lead.base.Untried = namesOf(next)
			break
		}
		next = next[:min(len(next), b.Parallel)]
		b.Console.tell("%s", plain.Line("No run has reached the change at "+phrase.List(placesOf(open))+" yet: going on with "+phrase.List(namesOf(next))))
		if err := b.prepare(next); err != nil {
			return nil, err
		}
		more, err := b.runRound(ctx, next, false)
		if err != nil {
			return nil, err
		}
		runs = append(runs, more...)
	}
	b.finish(lead)
	results := make([]Result, len(runs))
	for i, r := range runs {
		results[i] = r.result
	}
	if len(results) > 1 {
		b.Console.tally(Verdicts(results))
	}
	return results, nil
}

// judgeSites judges the leading run by what all runs have reached so far, in memory only. It returns the changed sites that are still unreached.
// isWhole says that no other command, such as another shard, has a share in reaching them.
func (b Batch) judgeSites(lead *planned, runs []*planned, isWhole bool) (open []evidence.Source) {
	var all []*evidence.Coverage
	for _, r := range runs {
		all = append(all, r.result.Report.Coverage)
	}
	lead.base.ReachedElsewhere = rules.ReachedElsewhere(all[0], all)
	if isWhole {
		lead.base.Dropped = unvisited(lead.former, all)
	}
	saved, base := *lead.result.Saved, lead.base
	base.Complete, saved.Run.Base = true, &base
	lead.result.Report = b.Judge(&saved)
	for _, f := range lead.result.Report.Findings {
		if f.Rule == rulebook.SiteUnreached && !f.Identity.Minor {
			open = append(open, f.Source[0])
		}
	}
	return open
}

// untried lists the jobs that might reach an open site and have not run.
func (p Plan) untried(open []evidence.Source, runs []*planned) []Job {
	if p.MightReach == nil || len(open) == 0 {
		return nil
	}
	return slices.DeleteFunc(p.MightReach(open), func(job Job) bool {
		return slices.ContainsFunc(runs, func(r *planned) bool { return r.Scenario.Name == job.Scenario.Name })
	})
}

// failsAnyway reports whether a run would not pass even if every changed site were reached.
func failsAnyway(report evidence.Report) bool {
	return len(report.Gaps) > 0 || slices.ContainsFunc(report.Findings, func(f evidence.Finding) bool {
		return f.Severity == scenario.Error && f.Rule != rulebook.SiteUnreached
	})
}

func namesOf(jobs []Job) (names []string) {
	for _, job := range jobs {
		names = append(names, job.Scenario.Name)
	}
	return names
}

func placesOf(sources []evidence.Source) (places []string) {
	for _, source := range sources {
		places = append(places, source.String())
	}
	return places
}
