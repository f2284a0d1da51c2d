package rules

import (
	"fmt"

	"github.com/proxygate/proxygate/harness/evidence"
)

// controller is the node name of Ansible's controller.
const controller = "controller"

// Conclude returns a step as the rules see it. Ansible calls a playbook a success even if it started
// no task, or never came to the task at which the step was to stop. For the rules, such a step has failed.
func Conclude(s evidence.Step) evidence.Step {
	var reason string
	switch {
	case s.Playbook == nil || s.Outcome != evidence.Succeeded:
		return s
	case s.Playbook.Asked == 0:
		reason = "the playbook ran no task that the step asked for: check its hosts against the nodes' groups, and the step's tags and limit"
	case s.Playbook.Until != "":
		reason = fmt.Sprintf("the playbook ended without running a task named %q", s.Playbook.Until)
	default:
		return s
	}
	s.Outcome, s.Failures = evidence.Failed, []evidence.Failure{{Node: controller, Reason: reason}}
	return s
}
