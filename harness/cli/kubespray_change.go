package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/author/kubespray"
	"github.com/proxygate/proxygate/harness/internal/author/kubespray/choice"
	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/project/git"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
	"github.com/proxygate/proxygate/harness/scenario"
)

// furtherFlags are the flags that apply to a profile which the gate chose itself. The others describe the run of quick:
// the user's variables or steps could turn off the very code that the profile was chosen for.
var furtherFlags = []string{"rev", "ansible", "controller-image", "mirror", "record", "only", "baseline"}

// change is the work that the gate judges when no profile is named.
type change struct {
	// rev is the revision that the work has left, and commit the merge base with it.
	rev, commit string
	choice.Change
}

// errNoHistory marks a checkout that git knows nothing of.
var errNoHistory = errors.New("git has no history of it")

// readChange lists the changed files. rev is set even after an error, if it is known.
func (f *kubesprayFlags) readChange(ctx context.Context) (c change, err error) {
	if c.rev = string(f.run.base); c.rev == "" && f.Rev != "" {
		return c, nil
	}
	repository, err := git.Open(ctx, f.Path)
	switch {
	case err != nil:
		return c, fmt.Errorf("%w: %w", errNoHistory, err)
	case c.rev != "":
	case repository.Top == "":
		return c, nil
	case !repository.Tracks(ctx):
		return c, errNoHistory
	default:
		if c.rev, err = repository.StartOfWork(ctx); err != nil {
			return c, err
		}
	}
	head := f.Rev
	if repository.Top == "" {
		head = cmp.Or(head, "HEAD")
	}
	if c.commit, err = repository.MergeBase(ctx, c.rev, cmp.Or(head, "HEAD")); err != nil {
		return c, err
	}
	c.Before = func(file string) []byte {
		if text, err := repository.Read(ctx, c.commit, file); err == nil {
			return text
		}
		return nil
	}
	c.Files, err = repository.Changed(ctx, c.commit, head)
	// The output of an earlier run is no change.
	checkout, _ := filepath.Abs(f.Path)
	out, _ := filepath.Abs(filepath.Join(f.run.batch.Out, kubespray.ScenarioName(kubespray.Quick)))
	if inside, isInside := strings.CutPrefix(out, checkout+"/"); isInside {
		c.Files = slices.DeleteFunc(c.Files, func(file string) bool { return strings.HasPrefix(file, inside) })
	}
	return c, err
}

// runsForChange has quick, and the profiles that reach what was changed.
func (f *kubesprayFlags) runsForChange(cmd *cobra.Command, profiles []kubespray.Profile) (*profileRuns, error) {
	ctx, runs := cmd.Context(), &profileRuns{}
	quick, err := f.job(ctx, profiles[0], string(f.run.base))
	if err != nil {
		return nil, err
	}
	quick.Command, quick.CountsAll = commandLine(cmd, f.Path), f.run.base == ""
	c, err := f.readChange(ctx)
	switch {
	case errors.Is(err, errNoHistory) && !git.IsPullRequestFolder(f.Path):
		runs.summary = fmt.Sprintf("Only quick runs, since it is unknown what was changed in %s: %v", f.Path, err)
	case err != nil:
		quick.Change = gate.UnknownChange(cmp.Or(c.rev, "the pull request's target"), fmt.Errorf("%w (to test without regard to the change, give --profile quick)", err))
	case len(c.Files) > 0:
		if quick.Change, err = gate.NewChange(ctx, f.Path, c.rev, cmp.Or(f.Rev, "HEAD"), f.before); err != nil {
			return nil, err
		}
		runs.summary = fmt.Sprintf("%s changed since %s (commit %.9s), so these profiles run:", phrase.Count(len(c.Files), "file"), c.rev, c.commit)
		return runs, f.furtherProfiles(cmd, c, profiles).addTo(runs, quick)
	}
	runs.add(quick, kubespray.Quick, "always")
	return runs, nil
}

// further makes the jobs of the profiles that the gate chooses itself.
type further struct {
	cmd   *cobra.Command
	flags kubesprayFlags
	change
	// profiles and candidates list the same profiles, quick first.
	profiles   []kubespray.Profile
	candidates []choice.Profile
}

func (f *kubesprayFlags) furtherProfiles(cmd *cobra.Command, c change, profiles []kubespray.Profile) further {
	more := further{cmd: cmd, change: c, profiles: profiles}
	more.flags.Options = kubespray.Options{Path: f.Path, Rev: f.Rev, Pinned: f.Pinned, ControllerImage: f.ControllerImage, Cache: f.Cache}
	for _, p := range profiles {
		if p.Own {
			p.Covers = append(slices.Clip(p.Covers), kubespray.MaintainerFile)
		}
		more.candidates = append(more.candidates, choice.Profile{Name: p.Name, Covers: p.Covers, Variables: p.Variables, Seconds: p.Seconds})
	}
	return more
}

func (f further) job(p kubespray.Profile) (gate.Job, error) {
	job, err := f.flags.job(f.cmd.Context(), p, f.rev)
	job.Command = commandLineWith(f.cmd, func(flag string) bool { return slices.Contains(furtherFlags, flag) }, "--base", f.rev, "--profile", p.Name, f.flags.Path)
	return job, err
}

func (f further) addTo(runs *profileRuns, quick gate.Job) error {
	playbook := slices.IndexFunc(quick.Scenario.Steps, func(step scenario.Step) bool { return step.Playbook != "" })
	checkout := choice.Read(os.DirFS(quick.Scenario.Steps[playbook].Project))
	runs.add(quick, kubespray.Quick, "always")
	for _, chosen := range checkout.Choose(f.candidates, f.Change)[1:] {
		p := f.profiles[slices.IndexFunc(f.profiles, func(p kubespray.Profile) bool { return p.Name == chosen.Profile })]
		switch job, err := f.job(p); {
		case err == nil:
			why := "for " + listReasons(chosen.Reasons)
			job.Scenario.Notes = append(job.Scenario.Notes, "This profile was chosen "+why+".")
			runs.add(job, p.Name, why)
		case !errors.Is(err, kubespray.ErrUnfit):
			return err
		case f.fitsBase(p):
			runs.unfit = append(runs.unfit, err)
		default:
			// The profile is for newer releases. A changed site that only it would reach is reported all the same.
			quick.Scenario.Notes = append(quick.Scenario.Notes, fmt.Sprintf("Left out, as it does not fit the base either: %v.", err))
		}
	}
	others := sync.OnceValue(func() []reach { return f.reachOfEach(checkout) })
	runs.plan.MightReach = func(sites []evidence.Source) []gate.Job { return likeliestFirst(others(), sites) }
	return nil
}

func listReasons(reasons []string) string {
	const shown = 3
	if len(reasons) > shown+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(reasons[:shown], ", "), len(reasons)-shown)
	}
	return phrase.List(reasons)
}

func (f further) fitsBase(p kubespray.Profile) bool {
	options := f.flags.Options
	options.Profile, options.Rev = p.Name, f.commit
	_, err := kubespray.Scenario(f.cmd.Context(), options)
	return !errors.Is(err, kubespray.ErrUnfit)
}

// reach is a further profile's job, and the places that it might come to.
type reach struct {
	choice.Profile
	job   gate.Job
	might func(evidence.Location) bool
}

func (f further) reachOfEach(checkout *choice.Checkout) (all []reach) {
	for i, p := range f.profiles[1:] {
		job, err := f.job(p)
		if err != nil {
			f.cmd.PrintErrln("proxygate:", plain.Line(err.Error()))
			continue
		}
		job.Scenario.Notes = append(job.Scenario.Notes, "This profile was chosen because the earlier ones left a changed proxy site unreached.")
		all = append(all, reach{f.candidates[i+1], job, checkout.MightReach(job.Scenario)})
	}
	return all
}

// likeliestFirst lists the jobs that might reach one of the sites: first those whose covers come nearest to it, then the short ones.
func likeliestFirst(all []reach, sites []evidence.Source) (jobs []gate.Job) {
	nearness := func(r reach) int {
		best := -1
		for _, site := range sites {
			if r.might(site.Location) {
				best = max(best, r.Nearness(site.File))
			}
		}
		return best
	}
	for _, r := range slices.SortedStableFunc(slices.Values(all), func(a, b reach) int { return cmp.Or(nearness(b)-nearness(a), a.Seconds-b.Seconds) }) {
		if nearness(r) >= 0 {
			jobs = append(jobs, r.job)
		}
	}
	return jobs
}
