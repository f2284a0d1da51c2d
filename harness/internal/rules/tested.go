package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/scenario"
)

// specialTags are the tags that Ansible itself gives a meaning.
var specialTags = []string{"all", "always", "never", "tagged", "untagged"}

// judgePlaybooks is the part of the rule nothing-tested that is about what Ansible left out.
func (j *judge) judgePlaybooks() {
	skippedAll := 0
	for _, s := range j.steps {
		// A step that failed has an error already, and what follows the failure was never loaded.
		if s.Playbook == nil || !s.Outcome.Successful() {
			continue
		}
		j.judgeHostPatterns(s)
		j.judgeTags(s)
		if j.judgeSkipped(s) {
			skippedAll++
		}
	}
	planned := 0
	for _, s := range j.Scenario.Steps {
		if s.Playbook != "" {
			planned++
		}
	}
	if skippedAll > 0 && skippedAll >= planned && j.Scenario.Rules[rulebook.NothingTested] != scenario.Off {
		j.untested("every task of every playbook was skipped, so nothing was tested")
	}
}

// judgeSkipped reports a step whose own tasks were all skipped, and returns whether those that always run were too.
func (j *judge) judgeSkipped(s *step) (all bool) {
	var first *evidence.Task
	all = true
	for _, task := range j.tasks[s.Name] {
		switch {
		case ran(task) && isBookkeeping(task):
		case ran(task) && !task.Unasked:
			return false
		case ran(task):
			all = false
		case first == nil && !task.Unasked:
			first = task
		}
	}
	if first == nil {
		return false
	}
	j.found.add(evidence.Identity{Rule: rulebook.NothingTested, Cause: "all-skipped", Step: s.Name}, stepNode{step: s.Name}, func() evidence.Finding {
		return evidence.Finding{
			Message: fmt.Sprintf("every task that step %q asked for was skipped", s.Name),
			Hint:    "Give the step the vars, or the nodes the groups, that the tasks' conditions need.",
			Source:  taskSource(s, first),
		}
	})
	return all
}

func (j *judge) judgeHostPatterns(s *step) {
	judge := func(names []evidence.MissingName, subject string, source []evidence.Source) {
		for _, missing := range names {
			if j.mayAppear(missing, j.analysisOf(s).Groups) {
				continue
			}
			id := evidence.Identity{Rule: rulebook.NothingTested, Cause: "unknown-hosts", Variant: missing.Name}
			j.found.add(id, stepNode{step: s.Name}, func() evidence.Finding {
				f := evidence.Finding{
					Message: fmt.Sprintf("%s names %q, but the inventory has no such group or host", subject, missing.Name),
					Hint:    "Correct the name, or put a node in that group. If the group is meant to be empty, list it under ansible.groups.",
					Source:  source,
				}
				if missing.Similar != "" {
					f.Hint = fmt.Sprintf("Did you mean %q? %s", missing.Similar, f.Hint)
				}
				return f
			})
		}
	}
	judge(s.Playbook.MissingFromLimit, fmt.Sprintf("the limit of step %q", s.Name), stepSource(s))
	for _, play := range s.Playbook.Plays {
		judge(play.Missing, fmt.Sprintf("the play %q", play.Name), sourceAt(s, evidence.PlaySource, play.Location, play.Name))
	}
}

// mayAppear reports whether a name is missing from the inventory only for now, or only on these nodes:
// it is a node that joins later, or a group that a task makes for some hosts.
func (j *judge) mayAppear(missing evidence.MissingName, made []string) bool {
	if slices.ContainsFunc(j.Scenario.Nodes, func(node scenario.Node) bool { return glob.Match(missing.Name, node.Name) }) {
		return true
	}
	return slices.ContainsFunc(made, func(pattern string) bool {
		// A task that takes the whole name from a variable could make any group, but hardly a misspelling of another.
		if strings.Trim(pattern, "*") == "" {
			return missing.Similar == ""
		}
		return glob.Match(pattern, missing.Name) || glob.Match(missing.Name, pattern)
	})
}

func (j *judge) judgeTags(s *step) {
	known := slices.Concat(specialTags, s.Playbook.LoadedTags, j.analysisOf(s).Tags)
	for _, list := range s.Playbook.Tags {
		for tag := range strings.SplitSeq(list, ",") {
			if tag = strings.TrimSpace(tag); slices.Contains(known, tag) {
				continue
			}
			j.found.add(evidence.Identity{Rule: rulebook.NothingTested, Cause: "unknown-tag", Variant: tag}, stepNode{step: s.Name}, func() evidence.Finding {
				return evidence.Finding{
					Message: fmt.Sprintf("step %q asks for the tag %q, which no play, role or task has", s.Name, tag),
					Hint:    "Correct the tag, or remove it from the step.",
					Source:  stepSource(s),
				}
			})
		}
	}
}

// idleRun is the part of the rule nothing-tested that is about a run in which nothing had to do with the proxy.
type idleRun struct {
	*judge
	wentOutside bool
}

func newIdleRun(j *judge) flowReader { return &idleRun{judge: j} }

func (r *idleRun) read(flow observedFlow) {
	r.wentOutside = r.wentOutside || flow.Route == evidence.Proxied || !r.zone.Internal(flow.Target)
}

func (r *idleRun) finish() {
	if r.wentOutside || len(r.Run.FailedLookups) > 0 || !r.Run.Complete || r.Run.Paused || r.Open || len(r.steps) == 0 {
		return
	}
	for _, s := range r.steps {
		if !s.Outcome.Successful() || len(s.nodes) == 0 || s.Proxy == scenario.NoProxy || s.Expect.Settings == scenario.Absent {
			return
		}
		for _, node := range s.nodes {
			// A run of the first release, whose snapshots have no inventory, keeps the findings that it had.
			if state := r.states[stepNode{s.Name, node.Name}]; state == nil || state.Inventory == nil || holdsSetting(state) {
				return
			}
		}
	}
	r.found.add(evidence.Identity{Rule: rulebook.NothingTested, Cause: "no-proxy-use"}, stepNode{}, func() evidence.Finding {
		return evidence.Finding{
			Message: "nothing in the run contacted an outside host, and no node has a proxy setting",
			Hint: "Check that the steps hand the lab's proxy to the deployment, and that they get as far as a download. " +
				"If no proxy is meant to be used, say so with proxy: none or expect: {settings: absent} on a step.",
		}
	})
}

func holdsSetting(s *holders.State) bool {
	return slices.ContainsFunc(s.All, func(h *holders.Holder) bool {
		return slices.ContainsFunc(h.Settings, func(set evidence.Setting) bool { return set.Value != "" })
	})
}
