package ansible

import (
	"fmt"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// gathering is the task that Ansible adds to a play by itself, and runs whatever the tags say.
const gathering = "Gathering Facts"

// Outcome follows one playbook's news. Its zero value is ready.
type Outcome struct {
	// Loaded says that the callback ran, Ran that some task that the step asked for did, and Reached that the step's last task did.
	Loaded, Ran, Reached bool
	// Last is the task that started last.
	Last wire.TaskEvent
	// Failures has an entry for each host whose failure counted.
	Failures []evidence.Failure

	lastFailure map[string]wire.TaskEvent
}

// Add takes in a piece of news.
func (o *Outcome) Add(news wire.TaskEvent) {
	switch news.State {
	case wire.Loaded:
		o.Loaded = true
	case wire.Reached:
		o.Reached = true
	case wire.TaskStarted:
		o.Ran, o.Last = o.Ran || news.Task != gathering && !news.Unasked, news
	case wire.TaskFailed:
		if o.lastFailure == nil {
			o.lastFailure = map[string]wire.TaskEvent{}
		}
		o.lastFailure[news.Host] = news
	case wire.HostFailed:
		failure := evidence.Failure{Node: news.Host, Reason: "Ansible reports a failure"}
		if failed, ok := o.lastFailure[news.Host]; ok {
			first, _, _ := strings.Cut(failed.Message, "\n")
			failure.Task, failure.Role, failure.Output = failed.Task, failed.Role, failed.Message
			failure.Reason = fmt.Sprintf("the task failed: %.200s", first)
		}
		o.Failures = append(o.Failures, failure)
	case wire.TaskDone, wire.Described:
	}
}
