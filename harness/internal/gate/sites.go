package gate

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/internal/project/git"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// ShareReachedSites tells each run that judges a change which of its unreached sites another of the runs has reached.
// It changes the runs in memory only.
func ShareReachedSites(runs []*rundir.Saved) {
	if len(runs) < 2 || !slices.ContainsFunc(runs, func(saved *rundir.Saved) bool { return saved.Run.Base != nil }) {
		return
	}
	results := make([]Result, len(runs))
	for i, saved := range runs {
		results[i] = Result{Saved: saved, Report: Policy{}.Judge(saved)}
	}
	shareReachedSites(results)
}

func shareReachedSites(results []Result) {
	var all []*evidence.Coverage
	for _, result := range results {
		all = append(all, result.Report.Coverage)
	}
	for _, result := range results {
		if result.Saved != nil && result.Saved.Run.Base != nil {
			base := result.Saved.Run.Base
			base.ReachedElsewhere = append(base.ReachedElsewhere, rules.ReachedElsewhere(result.Report.Coverage, all)...)
		}
	}
}

// baseSites is what the analysis of a base gave: its sites, or why they are unknown.
type baseSites struct {
	Sites  []evidence.FoundSite
	Unread []string
	Error  string
}

func (s baseSites) addTo(base *evidence.Base) {
	if base.Unread, base.SitesError = s.Unread, s.Error; s.Error != "" {
		return
	}
	base.Sites = []evidence.SiteVersion{}
	for _, site := range s.Sites {
		base.Sites = append(base.Sites, evidence.SiteVersion{ID: site.ID, Digest: site.Digest})
	}
}

// findBaseSites lists the proxy sites that the projects of today's scenario had at the base.
func (b Batch) findBaseSites(ctx context.Context, job Job, head evidence.Run) (found baseSites, err error) {
	past, err := b.earlierJob(ctx, job)
	if err != nil {
		return found, err
	}
	defer func() { _ = past.Remove() }()
	versions := earlierProjects(job.Scenario, past.Past, past.scenario)
	if len(versions) == 0 {
		return found, nil
	}
	sc := *job.Scenario
	sc.Internet = scenario.Internet{}
	inputs := slices.Sorted(maps.Values(versions))
	if sc.Ansible.GroupVars != "" {
		sc.Ansible.GroupVars = past.Of(resolved(&sc, []*string{&sc.Ansible.GroupVars})[0])
		if inputs = append(inputs, sc.Ansible.GroupVars); !exists(sc.Ansible.GroupVars) {
			sc.Ansible.GroupVars = ""
		}
	}
	cache, err := newBaseCache(past.Dir, &sc, fmt.Sprintln("sites", imagesOf(head)), inputs)
	if err != nil || cache.load(&found) {
		return found, err
	}
	out, err := os.MkdirTemp("", "proxygate-base-run-")
	if err != nil {
		return found, err
	}
	defer os.RemoveAll(out)
	options := lab.Options{Out: filepath.Join(out, "run")}
	defer b.Console.Follow(sc.Name+": reading the base's proxy sites", &options)()
	analyses, err := lab.Analyse(ctx, &sc, versions, options)
	if err != nil {
		return found, err
	}
	for _, analysis := range analyses {
		if analysis.Error != "" {
			return baseSites{Error: analysis.Error}, nil
		}
		found.Sites, found.Unread = append(found.Sites, analysis.Sites...), append(found.Unread, analysis.Unread...)
	}
	cache.store(found)
	return found, nil
}

// earlierProjects gives, for the first step that uses each of a scenario's projects, that project's folder at the base.
// A project that did not exist then is left out. before is the base's scenario, or nil.
func earlierProjects(sc *scenario.Scenario, past *git.Past, before *scenario.Scenario) map[string]string {
	today, then := projectsOf(sc), map[string]string{}
	if before != nil {
		then = projectsOf(before)
	}
	versions, seen := map[string]string{}, map[string]bool{}
	for _, step := range sc.Steps {
		project := today[step.Name]
		if project == "" || seen[project] {
			continue
		}
		seen[project] = true
		// A project outside the work tree is an exported revision, lies around the repository, or is no part of the change.
		old := past.Of(project)
		if !within(past.Dir, old) && then[step.Name] != "" {
			old = then[step.Name]
		}
		if exists(old) {
			versions[step.Name] = old
		}
	}
	return versions
}
