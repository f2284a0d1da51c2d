package scenario

import (
	"slices"
	"strings"
)

func (c *checker) steps(s *Scenario) {
	if len(s.Steps) > maxSteps {
		c.fault("steps", "has %d steps, and the limit is %d", len(s.Steps), maxSteps)
		return
	}
	seen := map[string]string{}
	for i, step := range s.Steps {
		at := item("steps", i)
		if c.required(at+".name", step.Name) {
			if why := badStepName(step.Name); why != "" {
				c.fault(at+".name", "%q cannot name a step: %s", written(step.Name), why)
			}
			c.unique(seen, at+".name", step.Name)
		}
		c.stepKind(at, step)
		c.stepValues(at, step)
		c.stepNode(s, i)
	}
}

// stepKind checks that a step does one thing, and has no key that this thing would ignore.
func (c *checker) stepKind(at string, step Step) {
	var actions []string
	for _, action := range []struct{ key, value string }{{"playbook", step.Playbook}, {"run", step.Run}, {"pull", step.Pull}} {
		if strings.TrimSpace(action.value) != "" || c.unread[at+"."+action.key] {
			actions = append(actions, action.key)
		}
	}
	copies := len(step.Copy) > 0 || c.unread[at+".copy"]
	switch {
	case len(actions) == 0 && !copies:
		c.fault(at, "does nothing: give it one of playbook, run and pull, or copy")
		return
	case len(actions) > 1:
		c.fault(at+"."+actions[1], "a step has only one of playbook, run and pull, but this has %s", strings.Join(actions, " and "))
		return
	}
	if slices.Contains(actions, "playbook") {
		if step.MayFail.Reason != "" && step.MayFail.Task == "" {
			c.fault(at+".may_fail", "needs task, the name of the task that may fail: otherwise it would excuse any failure of the playbook")
		}
		if step.Node != "" && !copies && step.Until.File == "" {
			c.fault(at+".node", "does not choose a playbook's hosts: use limit")
		}
		return
	}
	for _, key := range []struct {
		name string
		set  bool
	}{
		{"project", step.Project != ""}, {"vars", len(step.Vars) > 0}, {"tags", len(step.Tags) > 0},
		{"skip_tags", len(step.SkipTags) > 0}, {"limit", step.Limit != ""}, {"until.task", step.Until.Task != ""},
		{"plays", step.Plays != ""}, {"environment", len(step.Environment) > 0}, {"may_fail.task", step.MayFail.Task != ""},
	} {
		if key.set {
			c.fault(at+"."+key.name, "applies only to a step with a playbook")
		}
	}
	if step.Until.File != "" && !slices.Contains(actions, "run") {
		c.fault(at+".until.file", "applies only to a step with playbook or run")
	}
}

func (c *checker) stepValues(at string, step Step) {
	c.vars(at+".vars", step.Vars)
	c.vars(at+".environment", step.Environment)
	for i, tag := range step.Tags {
		c.required(item(at+".tags", i), tag)
	}
	for i, tag := range step.SkipTags {
		c.required(item(at+".skip_tags", i), tag)
	}
	c.image(at+".pull", step.Pull)
	c.copies(at+".copy", step.Copy)
	choice(c, at+".proxy", step.Proxy)
	c.positive(at+".timeout", int64(step.Timeout))
	if step.Until.File != "" {
		c.absolute(at+".until.file", step.Until.File)
	}
	if step.MayFail != (MayFail{}) || c.given(at+".may_fail") {
		c.required(at+".may_fail.reason", step.MayFail.Reason)
	}
	choice(c, at+".expect.settings", step.Expect.Settings)
	choice(c, at+".expect.restarts", step.Expect.Restarts)
}

// positive also refuses a written 0, which would silently mean the default.
func (c *checker) positive(at string, n int64) {
	if n < 0 || n == 0 && c.given(at) {
		c.fault(at, "must be above zero, or left out")
	}
}

func (c *checker) stepNode(s *Scenario, i int) {
	if len(s.Nodes) == 0 || len(s.Nodes) > maxNodes {
		return
	}
	at, name := item("steps", i)+".node", s.Steps[i].Node
	c.oneOf(at, "node", name, append(s.nodeNames(), controller))
	if name == controller && s.Steps[i].Pull != "" {
		c.fault(at, "the controller has no container runtime, so it cannot pull")
	}
	later := func(node Node) bool {
		return node.Joins != "" && slices.ContainsFunc(s.Steps[i+1:], func(step Step) bool { return step.Name == node.Joins })
	}
	if j := slices.IndexFunc(s.Nodes, func(node Node) bool { return node.Name == name }); name != "" && j >= 0 && later(s.Nodes[j]) {
		c.fault(at, "the node %q is not running yet: it joins at step %q", written(name), written(s.Nodes[j].Joins))
	}
	if i == 0 && !slices.ContainsFunc(s.Nodes, func(node Node) bool { return !later(node) }) {
		c.fault("nodes", "every node joins later, so the first step has none")
	}
}

func (c *checker) copies(at string, files []Copy) {
	for i, file := range files {
		c.required(item(at, i)+".from", file.From)
		c.absolute(item(at, i)+".to", file.To)
	}
}
