package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/author/kubespray"
	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/project/git"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
	"github.com/proxygate/proxygate/harness/scenario"
)

// unmeasuredSeconds is taken for the length of a profile that does not give it.
const unmeasuredSeconds = 120

// profileRuns is what proxygate kubespray is to run.
type profileRuns struct {
	// plan has at least one job. Either all have a Change, or none.
	plan gate.Plan
	// summary says what was changed, if anything was. why has a line for each profile.
	summary string
	why     []string
	// unfit says which profiles should run and cannot. The command then does not pass.
	unfit []error
}

func (r *profileRuns) add(job gate.Job, profile, why string) {
	r.plan.Jobs, r.why = append(r.plan.Jobs, job), append(r.why, fmt.Sprintf("%s (about %d s): %s", profile, job.Seconds, why))
}

func (r *profileRuns) explain(w io.Writer) error {
	var text []byte
	if r.summary != "" {
		text = fmt.Appendln(text, plain.Line(r.summary))
	}
	for _, line := range r.why {
		text = fmt.Appendln(text, "  "+plain.Line(line))
	}
	_, err := w.Write(text)
	return err
}

func (f *kubesprayFlags) namesProfiles() bool { return f.matrix || len(f.profiles) > 0 }

func (f *kubesprayFlags) selectRuns(cmd *cobra.Command) (*profileRuns, error) {
	profiles, err := kubespray.Profiles(cmd.Context(), f.Options)
	if err != nil {
		return nil, err
	}
	for i := range profiles {
		profiles[i].Seconds = cmp.Or(profiles[i].Seconds, unmeasuredSeconds)
	}
	// A live cluster is a run of its own, and a pause is for looking into one lab.
	if f.namesProfiles() || f.print || f.Depth == kubespray.Cluster || f.run.batch.PauseAfter != "" {
		return f.namedRuns(cmd, profiles)
	}
	return f.runsForChange(cmd, profiles)
}

// namedRuns has the profiles that the flags name, or quick alone. Every flag applies to each of them.
func (f *kubesprayFlags) namedRuns(cmd *cobra.Command, profiles []kubespray.Profile) (*profileRuns, error) {
	for _, name := range f.profiles {
		if !slices.ContainsFunc(profiles, func(p kubespray.Profile) bool { return p.Name == name }) {
			var names []string
			for _, p := range profiles {
				names = append(names, p.Name)
			}
			return nil, fmt.Errorf("--profile: there is no profile %q; the profiles are %s", name, strings.Join(names, ", "))
		}
	}
	// Shards are made before the scenarios, so that they do not depend on which profiles fit the checkout.
	var wanted []gate.Job
	for _, p := range profiles {
		if f.matrix || slices.Contains(f.profiles, p.Name) || !f.namesProfiles() && p.Name == kubespray.Quick {
			wanted = append(wanted, gate.Job{Scenario: &scenario.Scenario{Name: p.Name}, Seconds: p.Seconds})
		}
	}
	wanted, err := gate.Shard(wanted, f.shard)
	if err != nil {
		return nil, err
	}
	runs := &profileRuns{}
	for _, p := range profiles {
		if !slices.ContainsFunc(wanted, func(job gate.Job) bool { return job.Scenario.Name == p.Name }) {
			continue
		}
		if !f.print && !f.printProfiles {
			gate.Withdraw(f.run.batch.Out, kubespray.ScenarioName(p.Name))
		}
		job, err := f.job(cmd.Context(), p, string(f.run.base))
		if errors.Is(err, kubespray.ErrUnfit) {
			runs.unfit = append(runs.unfit, err)
			continue
		} else if err != nil {
			return nil, err
		}
		if job.Command = commandLine(cmd, f.Path); len(wanted) > 1 || f.shard != "" {
			job.Command = commandLineWith(cmd, func(flag string) bool { return flag != "matrix" && flag != "profile" }, "--profile", p.Name, f.Path)
		}
		runs.add(job, p.Name, p.Description)
	}
	if len(runs.plan.Jobs) == 0 {
		return nil, errors.Join(runs.unfit...)
	}
	return runs, nil
}

// job writes the scenario of a profile. With a base, only new findings count in it.
func (f *kubesprayFlags) job(ctx context.Context, p kubespray.Profile, base string) (job gate.Job, err error) {
	flags := *f
	flags.Profile, job.Seconds, job.IsCommit = p.Name, p.Seconds, f.Rev != "" && base == "" && f.Depth != kubespray.Cluster
	if job.Scenario, err = kubespray.Scenario(ctx, flags.Options); err == nil {
		err = job.Scenario.Validate()
	}
	if err != nil && p.Name != kubespray.Quick {
		return job, fmt.Errorf("the profile %s: %w", p.Name, err)
	}
	if err == nil && base != "" {
		job.Change, err = gate.NewChange(ctx, f.Path, base, cmp.Or(f.Rev, "HEAD"), flags.before)
	}
	return job, err
}

// before writes the scenario for the base of a change. The user's variables may be in the repository, and have changed too.
func (f *kubesprayFlags) before(ctx context.Context, past *git.Past) (sc *scenario.Scenario, _ []string, err error) {
	old := func(path string) string {
		if path != "" && past.Has(path) {
			return past.Of(path)
		}
		return path
	}
	options, vars := f.Options, slices.Clone(f.vars)
	for i, arg := range vars {
		if file, isFile := strings.CutPrefix(strings.TrimSpace(arg), "@"); isFile {
			vars[i] = "@" + old(file)
		}
	}
	options.Rev, options.GroupVars = past.Commit, old(f.GroupVars)
	if options.Vars, err = kubespray.ParseVars(vars); err == nil {
		sc, err = kubespray.Scenario(ctx, options)
	}
	return sc, nil, err
}
