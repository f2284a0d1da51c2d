package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
)

// A reason is why a site was not reached. Of several steps, the one that came closest to the site has the say,
// so the reasons are ordered from the furthest to the closest.
type reason int

const (
	neverIncluded reason = iota
	neverIncludedSoFar
	neverRendered
	noHost
	endedEarly
	leftOutByTags
	leftOutOrEnded
	playEnded
	notRescued
	notNotified
	conditionFalse
	reached
)

var reasonTexts = map[reason]struct{ why, advice string }{
	neverIncluded: {"its file was never included", "Add a step whose playbook loads this file, or give a step the vars under which it is included."},
	neverIncludedSoFar: {
		"its file was never included before the step ended", "Let the step run further, or give it the vars under which this file is included.",
	},
	neverRendered: {"no task rendered it", "Give a step the vars under which a task renders this template."},
	noHost:        {"no host matched its play", "Put a node in a group that the play is for, and check the step's limit."},
	endedEarly:    {"the step ended before it", "Let the step run further: move its until, or fix the task that failed."},
	leftOutByTags: {"the step's tags left it out", "Add one of its tags to a step's tags, or remove it from skip_tags."},
	leftOutOrEnded: {
		"the step's tags left it out, or the step ended before it", "Check the step's tags and skip_tags, and let the step run further.",
	},
	playEnded:      {"it is tagged never, or its play ended before it", "Ask for one of its tags, or give the step the vars under which the play goes on."},
	notRescued:     {"it is in a rescue section, and nothing failed", "Make a task of its block fail, for example with a fault of the proxy."},
	notNotified:    {"no task notified this handler", "Add a step in which a task that notifies it reports a change."},
	conditionFalse: {"its condition was false", "Give a step the vars, or a node the groups or image, under which its condition is true and its loop has items."},
}

// visits says what one playbook step did with each place of its project.
type visits struct {
	step *step
	// outcomes has reached or conditionFalse for each task, block, include and play.
	outcomes map[evidence.Position]reason
	rendered map[string]bool
	// hasHosts has an entry for each file that a play loaded, and for each play by its location.
	hasHosts map[evidence.Location]bool
}

func (j *judge) visitsOf(s *step) visits {
	v := visits{s, map[evidence.Position]reason{}, map[string]bool{}, map[evidence.Location]bool{}}
	for _, play := range s.Playbook.Plays {
		v.hasHosts[play.Location] = v.hasHosts[play.Location] || play.Hosts > 0
		for _, file := range play.Files {
			v.hasHosts[evidence.Location{File: file}] = v.hasHosts[evidence.Location{File: file}] || play.Hosts > 0
		}
	}
	for _, task := range j.tasks[s.Name] {
		outcome := reached
		if task.Outcome == evidence.TaskUnreachable {
			continue
		} else if !ran(task) {
			outcome = conditionFalse
		}
		v.outcomes[task.Position] = max(v.outcomes[task.Position], outcome)
		v.hasHosts[evidence.Location{File: task.File}] = true
		for _, file := range task.Read {
			v.rendered[file] = true
		}
		// That facts were gathered or a file was included does not show that the play's or the block's settings work.
		if outcome == reached && isBookkeeping(task) {
			continue
		}
		around := task.Within
		if play := playOf(s, task); play != nil {
			around = append(slices.Clip(around), play.Position)
		}
		for _, place := range around {
			v.outcomes[place] = max(v.outcomes[place], outcome)
		}
	}
	return v
}

func (v visits) reasonFor(site evidence.FoundSite) reason {
	if site.Kind == evidence.TemplateSource {
		return v.reasonForTemplate(site)
	}
	if outcome, seen := v.outcomes[evidence.Position{Location: site.Location, Column: site.Column}]; seen {
		return outcome
	}
	hasHosts, loaded := v.hasHosts[evidence.Location{File: site.File, Line: site.PlayLine}]
	filtered, early := v.step.Playbook.Filtered, v.step.Outcome != evidence.Succeeded
	switch {
	case !loaded && early && v.loadedFile(site.File):
		return endedEarly
	case !loaded && early:
		return neverIncludedSoFar
	case !loaded:
		return neverIncluded
	case !hasHosts:
		return noHost
	case site.Handler:
		return notNotified
	case site.Rescue:
		return notRescued
	case filtered && early:
		return leftOutOrEnded
	case filtered:
		return leftOutByTags
	case early:
		return endedEarly
	}
	return playEnded
}

func (v visits) loadedFile(file string) bool {
	_, loaded := v.hasHosts[evidence.Location{File: file}]
	return loaded
}

// reasonForTemplate gives a template that was not rendered the reason of the task that would have rendered it.
func (v visits) reasonForTemplate(site evidence.FoundSite) reason {
	if v.rendered[site.File] {
		return reached
	}
	if len(site.RenderedBy) == 0 {
		return neverRendered
	}
	best := neverIncluded
	for _, task := range site.RenderedBy {
		why := v.reasonFor(evidence.FoundSite{Site: evidence.Site{Source: evidence.Source{Location: task.Location}}, Column: task.Column})
		// That task ran, and rendered another file of the same name.
		if why == reached {
			why = neverRendered
		}
		best = max(best, why)
	}
	return best
}

// coverage counts the proxy sites that the run reached. If it cannot, it says why. A run with no playbook gets neither.
func (j *judge) coverage() (_ *evidence.Coverage, unknown string) {
	var parts []evidence.Coverage
	for _, s := range j.steps {
		analysis := j.analysisOf(s)
		switch {
		case s.Playbook == nil && !j.isPlaybookStep(s.Name):
		case s.Playbook == nil && s.Outcome.Successful():
			return nil, "the run was saved by a release of proxygate that did not record Ansible's tasks"
		case analysis.Error != "":
			return nil, "the project could not be analysed: " + analysis.Error
		case analysis.Step == "":
			return nil, fmt.Sprintf("the project of step %q was not analysed", s.Name)
		default:
			parts = append(parts, j.coverageOf(s, analysis))
		}
	}
	if len(parts) == 0 {
		return nil, ""
	}
	return new(MergeCoverage(parts...)), ""
}

func (j *judge) isPlaybookStep(name string) bool {
	for _, planned := range j.Scenario.Steps {
		if planned.Name == name {
			return planned.Playbook != ""
		}
	}
	return false
}

func (j *judge) coverageOf(s *step, analysis *evidence.Analysis) evidence.Coverage {
	v, part := j.visitsOf(s), evidence.Coverage{Unread: analysis.Unread, Visited: map[evidence.Location]bool{}}
	for place, outcome := range v.outcomes {
		if outcome == reached {
			part.Visited[place.Location], part.Visited[evidence.Location{File: place.File}] = true, true
		}
	}
	for file := range v.rendered {
		part.Visited[evidence.Location{File: file}] = true
	}
	for _, found := range analysis.Sites {
		site, why := found.Site, v.reasonFor(found)
		site.Project, site.Why, site.Advice, site.Closeness = s.Playbook.Project, reasonTexts[why].why, reasonTexts[why].advice, int(why)
		part.All = append(part.All, site)
	}
	return part
}

// MergeCoverage joins the coverage of several steps or runs. A site is reached if any of them reached it as it is written:
// two versions of a site count as two.
func MergeCoverage(parts ...evidence.Coverage) evidence.Coverage {
	merged := evidence.Coverage{Unreached: []evidence.Site{}, Visited: map[evidence.Location]bool{}}
	sites := map[[3]string]evidence.Site{}
	for _, part := range parts {
		merged.Unread = append(merged.Unread, part.Unread...)
		maps.Copy(merged.Visited, part.Visited)
		for _, site := range part.All {
			key := [3]string{site.Project, site.ID, site.Digest}
			if known, seen := sites[key]; !seen || site.Why == "" || known.Why != "" && site.Closeness > known.Closeness {
				sites[key] = site
			}
		}
	}
	merged.All = slices.SortedFunc(maps.Values(sites), func(a, b evidence.Site) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.ID, b.ID), cmp.Compare(a.Digest, b.Digest))
	})
	for _, site := range merged.All {
		if site.Why != "" {
			merged.Unreached = append(merged.Unreached, site)
		}
	}
	merged.Sites, merged.Reached = len(merged.All), len(merged.All)-len(merged.Unreached)
	slices.Sort(merged.Unread)
	merged.Unread = slices.Compact(merged.Unread)
	return merged
}
