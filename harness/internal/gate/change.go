package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/project/git"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Change makes a job count only the findings that its project did not have at an earlier commit, the base.
type Change struct {
	// rev is the revision as the user wrote it, and commit the merge base with it.
	rev, commit string
	repository  *git.Repository
	before      Before
	// unknown, if set, says why the base cannot be found. Only a Plan takes such a change.
	unknown error
}

// UnknownChange is a change whose base cannot be found, as in a shallow clone. Its job can fail, but cannot pass.
func UnknownChange(rev string, why error) *Change { return &Change{rev: rev, unknown: why} }

// Before returns a job's scenario as it was at the base. notes go into the job's report.
// An error says why there is no such scenario, and the change is then taken to have brought everything.
type Before func(ctx context.Context, past *git.Past) (sc *scenario.Scenario, notes []string, err error)

// NewChange finds the commit at which head left rev, in the repository that holds dir.
func NewChange(ctx context.Context, dir, rev, head string, before Before) (*Change, error) {
	repository, err := git.Open(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("--base needs a git repository at %s: %w", dir, err)
	}
	commit, err := repository.MergeBase(ctx, rev, head)
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	return &Change{rev: rev, commit: commit, repository: repository, before: before}, nil
}

// ChangeOfFile is NewChange for a job that was read from a scenario file.
func ChangeOfFile(ctx context.Context, job Job, rev string) (*Change, error) {
	// The repository is the scenario's, unless the scenario is kept apart from the project that it runs.
	dir, err := filepath.Abs(filepath.Dir(job.File))
	if err != nil {
		return nil, err
	}
	var sources []string
	for _, step := range job.Scenario.Steps {
		sources = append(sources, resolved(job.Scenario, sourcesOf(&step))...)
	}
	if own, err := git.Open(ctx, dir); len(sources) > 0 && (err != nil || !slices.ContainsFunc(sources, own.Holds)) {
		dir = sources[0]
		if info, err := os.Stat(dir); err == nil && !info.IsDir() {
			dir = filepath.Dir(dir)
		}
	}
	return NewChange(ctx, dir, rev, "HEAD", func(_ context.Context, past *git.Past) (*scenario.Scenario, []string, error) {
		return fileBefore(job, past)
	})
}

// fileBefore reads the scenario's file at the base, since a change to a step's script or variables is a change too.
// If the base has no such file, today's scenario is run on the files of the base.
func fileBefore(job Job, past *git.Past) (sc *scenario.Scenario, notes []string, err error) {
	existed := past.Has(job.File)
	text, err := job.Scenario.YAML()
	if existed {
		text, err = os.ReadFile(past.Of(job.File))
	}
	if err == nil {
		sc, err = scenario.Parse(text, job.File)
	}
	if err != nil {
		return nil, nil, err
	}
	if !existed {
		// A step whose files are new did not exist, and the steps after it may depend on it.
		if at := slices.IndexFunc(sc.Steps, func(step scenario.Step) bool {
			return slices.ContainsFunc(resolved(sc, sourcesOf(&step)), func(path string) bool { return !exists(past.Of(path)) })
		}); at >= 0 {
			sc.Steps = sc.Steps[:at]
		}
		if !slices.ContainsFunc(sc.Steps, func(step scenario.Step) bool { return slices.ContainsFunc(resolved(sc, sourcesOf(&step)), past.Has) }) {
			return nil, nil, errors.New("that commit has neither the scenario nor the files that it runs")
		}
		notes = append(notes, fmt.Sprintf("the base has no %s, so it was run with today's scenario, and a finding that the scenario itself causes counts as old", filepath.Base(job.File)))
	}
	return sc, notes, moveInto(past, sc)
}

// moveInto makes every path of a scenario lead to the files of the base.
func moveInto(past *git.Past, sc *scenario.Scenario) (err error) {
	if sc.Dir, err = filepath.Abs(sc.Dir); err != nil {
		return err
	}
	for i := range sc.Steps {
		step := &sc.Steps[i]
		if step.Playbook != "" {
			project, err := ansible.ProjectOf(sc.Dir, *step)
			if err != nil {
				return err
			}
			step.Project = project.Local
		}
		for _, path := range sourcesOf(step) {
			*path = past.Of(ansible.Resolve(sc.Dir, *path))
		}
		// A project that lies around the repository would hold today's files.
		if within(past.Dir, step.Playbook) && !within(past.Dir, step.Project) {
			step.Project = past.Dir
		}
	}
	// These set the lab up. One that git does not track is the user's own, and serves the base too.
	for _, path := range fixturesOf(sc) {
		if *path = ansible.Resolve(sc.Dir, *path); past.Has(*path) {
			*path = past.Of(*path)
		}
	}
	return nil
}

// sourcesOf points at the local paths that a step names.
func sourcesOf(step *scenario.Step) []*string {
	paths := []*string{&step.Playbook, &step.Project}
	for i := range step.Copy {
		paths = append(paths, &step.Copy[i].From)
	}
	return slices.DeleteFunc(paths, isEmpty)
}

// fixturesOf points at the local paths that a scenario names outside its steps.
func fixturesOf(sc *scenario.Scenario) []*string {
	paths := []*string{&sc.Ansible.Requirements, &sc.Ansible.GroupVars, &sc.Internet.Mirror}
	for i := range sc.Ansible.Copy {
		paths = append(paths, &sc.Ansible.Copy[i].From)
	}
	for i := range sc.Internet.Files {
		paths = append(paths, &sc.Internet.Files[i].Path)
	}
	for i := range sc.Internet.Git {
		paths = append(paths, &sc.Internet.Git[i].Path)
	}
	for i := range sc.Internet.Images {
		paths = append(paths, &sc.Internet.Images[i].Path)
	}
	for i := range sc.Internet.Packages {
		paths = append(paths, &sc.Internet.Packages[i].Path)
	}
	return slices.DeleteFunc(paths, isEmpty)
}

func isEmpty(path *string) bool { return *path == "" }

func resolved(sc *scenario.Scenario, paths []*string) []string {
	whole := make([]string, len(paths))
	for i, path := range paths {
		whole[i] = ansible.Resolve(sc.Dir, *path)
	}
	return whole
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// within reports whether path is dir or lies below it.
func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// projectsOf lists the folder of each playbook step's project, by the step's name.
func projectsOf(sc *scenario.Scenario) map[string]string {
	projects := map[string]string{}
	dir, _ := filepath.Abs(sc.Dir)
	for _, step := range sc.Steps {
		if project, err := ansible.ProjectOf(dir, step); step.Playbook != "" && err == nil {
			projects[step.Name] = project.Local
		}
	}
	return projects
}
