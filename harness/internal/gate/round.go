package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules"
)

// worthOverlapping is the length, in seconds, from which a job's base is started before it is known to be needed.
// A shorter job and its base take little time even one after the other.
const worthOverlapping = 90

// planned is a job of a plan, with what has become of it.
type planned struct {
	Job
	result Result
	// base grows into what is saved with the run. former has the places that were sites at the base and are none now.
	base   evidence.Base
	former []evidence.Source
	// trouble says why the comparison cannot be finished.
	trouble error

	// ended is closed once the job's own run has set the fields above.
	ended chan struct{}
	// wanted ends when the run turns out to need no base. early is its base, if that was found before.
	wanted context.Context
	drop   context.CancelFunc
	early  *baseRun
}

func (r *planned) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

func (r *planned) needsBase() bool {
	return !r.CountsAll && r.trouble == nil && r.result.Saved != nil && len(r.result.Report.Findings) > 0
}

// runRound runs jobs, the longest first, and then the bases that their findings call for. While long jobs run, idle slots already start their bases.
// If the first job leads the plan, it also gets the base's proxy sites, and is left for the caller to finish.
func (b Batch) runRound(ctx context.Context, jobs []Job, hasLead bool) ([]*planned, error) {
	runs := make([]*planned, len(jobs))
	for i, job := range jobs {
		job.pending = evidence.Base{CountsAll: job.CountsAll, SameLab: true, SitesElsewhere: i > 0 || !hasLead}
		if job.Change.unknown != nil {
			job.pending.Notes = []string{fmt.Sprintf("it is unknown what was changed: %v", job.Change.unknown)}
		}
		r := &planned{Job: job, ended: make(chan struct{})}
		r.wanted, r.drop = context.WithCancel(ctx)
		defer r.drop()
		runs[i] = r
	}
	ordered := slices.SortedStableFunc(slices.Values(runs), func(a, b *planned) int { return b.Seconds - a.Seconds })

	var group errgroup.Group
	group.SetLimit(b.Parallel)
	for _, r := range ordered {
		group.Go(func() error { return b.runHead(ctx, r) })
	}
	for _, r := range ordered {
		group.Go(func() error {
			if !r.CountsAll && r.wanted.Err() == nil && (r.hasEnded() || r.Seconds >= worthOverlapping) {
				// After an error it is tried again below, if it is needed.
				if found, err := b.findBaseFindings(r.wanted, r.Job, nil); err == nil {
					r.early = &found
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, r := range ordered {
		group.Go(func() error {
			b.addBaseFindings(ctx, r)
			if r.base.SitesElsewhere {
				b.finish(r)
			}
			return nil
		})
	}
	return runs, group.Wait()
}

// runHead runs a job on the changed project. An error is bad input.
func (b Batch) runHead(ctx context.Context, r *planned) (err error) {
	defer close(r.ended)
	if r.base, r.trouble = r.pending, r.Change.unknown; ctx.Err() == nil {
		r.result, err = b.runJob(ctx, r.Job)
	}
	if !r.needsBase() {
		r.drop()
	}
	if r.result.Saved == nil || r.trouble != nil {
		return err
	}
	r.base.Rev, r.base.Commit = r.Change.rev, r.Change.commit
	if coverage := r.result.Report.Coverage; !r.base.SitesElsewhere && coverage != nil && rules.Counts(r.Scenario, b.Only, rulebook.SiteUnreached) {
		var sites baseSites
		if sites, r.trouble = b.findBaseSites(ctx, r.Job, r.result.Saved.Run); r.trouble == nil {
			sites.addTo(&r.base)
			r.base.Parts, r.former = sites.parts(), formerSites(sites.Sites, coverage.All, r.Scenario)
		}
	}
	return err
}

func (b Batch) addBaseFindings(ctx context.Context, r *planned) {
	if !r.needsBase() {
		return
	}
	nodes := r.result.Saved.Run.Nodes
	if r.early == nil || !r.early.usedImagesOf(nodes) {
		r.early = &baseRun{}
		*r.early, r.trouble = b.findBaseFindings(ctx, r.Job, nodes)
	}
	r.early.addTo(&r.base)
}

// finish saves the comparison of a job with its base, and shows the verdict.
func (b Batch) finish(r *planned) {
	var err error
	if r.trouble == nil && r.result.Saved != nil {
		r.result, err = b.saveBase(r.Job, r.result, r.base)
	}
	if err = cmp.Or(err, r.trouble); err != nil && r.result.Saved != nil {
		// The verdict in memory may have taken the comparison for finished.
		r.result.Report = b.Judge(r.result.Saved)
		b.Console.tell("proxygate: %v", uncompared(r.Job, err))
	}
	b.announce(r.Job, r.result)
}
