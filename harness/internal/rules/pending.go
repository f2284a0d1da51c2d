package rules

import (
	"fmt"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
)

// judgePending reports the work that was still not done after the last step. What was pending after an earlier one has had more time.
func (j *judge) judgePending() {
	if len(j.steps) == 0 {
		return
	}
	last := j.steps[len(j.steps)-1]
	for _, pending := range last.Pending {
		actor := component.Stable(pending.Actor)
		id := evidence.Identity{Rule: rulebook.WorkPending, Actor: actor, Cause: string(pending.Kind)}
		j.found.add(id, stepNode{last.Name, pending.Node}, func() evidence.Finding {
			f := describePending(pending, component.Name(actor))
			f.Actor, f.Detail = actor, "Whatever it would fetch has not been tested."
			return f
		})
		// The deployment asked for this start, so the run did not see the whole deployment.
		if pending.Kind == evidence.PendingJob && j.counts(rulebook.WorkPending) {
			j.unreached = append(j.unreached, fmt.Sprintf("%s on %s had not finished starting when the run ended", pending.Unit, pending.Node))
		}
	}
}

func describePending(pending evidence.Pending, name string) evidence.Finding {
	switch pending.Kind {
	case evidence.PendingTimer:
		return evidence.Finding{
			Message: fmt.Sprintf("%s never ran, because %s was not due before the run ended", name, pending.Timer),
			Hint:    fmt.Sprintf("Add a last step that runs: systemctl start %s", name),
		}
	case evidence.PendingCron:
		return evidence.Finding{
			Message: fmt.Sprintf("the lab did not wait for cron to run the jobs of %s", pending.Script),
			Hint:    "Add a last step that runs their commands with only the variables that the crontab sets, as in env -i NAME=value COMMAND.",
		}
	case evidence.PendingRestart:
		return evidence.Finding{
			Message: name + " had failed and was waiting to be restarted when the run ended",
			Hint:    "Give the service what it needs to stay up in the lab. If it cannot run there, only its settings are judged.",
		}
	case evidence.PendingScript:
		return evidence.Finding{
			Message: name + " was in the middle of a long sleep when the run ended",
			Hint:    "Add a last step that waits for the script's result, or shorten its delay in the lab.",
		}
	case evidence.PendingReadiness:
		return evidence.Finding{
			Message: name + " was running, but had not told systemd that it was ready when the run ended",
			Hint:    "Give the service what it needs to get ready in the lab, or add a last step that waits for it.",
		}
	}
	return evidence.Finding{
		Message: name + " had not finished starting when the run ended",
		Hint:    fmt.Sprintf("Add a last step that waits for it: systemctl start %s", name),
	}
}
