package ansible

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// Outcome collects what the callback plugin reports about one playbook. Its zero value is ready.
type Outcome struct {
	// Loaded says that the plugin ran, and Reached that the task named by the step's until did.
	Loaded, Reached bool
	// Last is the task that started last.
	Last wire.TaskEvent
	// Playbook has the fields that only Ansible knows. The Step of the tasks and of the analysis is not filled in either.
	Playbook evidence.Playbook
	// Tasks is ordered by ID.
	Tasks []evidence.Task
	// Analysis is nil unless the job asked for one and the playbook began.
	Analysis *evidence.Analysis
	// Failures has an entry for each host whose failure counted.
	Failures []evidence.Failure
	// Unstarted names the first play that Ansible did not get to, if it ended before the last.
	Unstarted string
	// Err is set if an event could not be understood.
	Err error

	lastFailure map[string]wire.TaskEvent
}

// description is the details of an event that is about no one task. One field is set.
type description struct {
	Analysis *evidence.Analysis `json:"analysis"`
	Play     *evidence.Play     `json:"play"`
	// Files were included by the current play.
	Files []string `json:"files"`
	Tags  []string `json:"tags"`
	// Limit lists the names of the step's limit that the inventory lacks.
	Limit     []evidence.MissingName `json:"limit"`
	Unstarted string                 `json:"unstarted"`
}

// Add takes in the plugin's next event.
func (o *Outcome) Add(event wire.TaskEvent) {
	switch event.State {
	case wire.Loaded:
		o.Loaded = true
	case wire.Reached:
		o.Reached = true
	case wire.Described:
		o.describe(event)
	case wire.TaskStarted:
		o.start(event)
	case wire.TaskDone:
		o.end(event)
	case wire.TaskFailed:
		o.end(event)
		if o.lastFailure == nil {
			o.lastFailure = map[string]wire.TaskEvent{}
		}
		o.lastFailure[event.Host] = event
	case wire.HostFailed:
		failure := evidence.Failure{Node: event.Host, Reason: "Ansible reports a failure"}
		if failed, ok := o.lastFailure[event.Host]; ok {
			first, _, _ := strings.Cut(failed.Message, "\n")
			failure.Task, failure.Role, failure.TaskID, failure.Output = failed.Task, failed.Role, failed.ID, failed.Message
			failure.Reason = fmt.Sprintf("the task failed: %.200s", first)
		}
		o.Failures = append(o.Failures, failure)
	}
}

// Unfinished returns the task that started last among those that have not ended, or else the one that started last.
func (o *Outcome) Unfinished() (evidence.Task, bool) {
	for _, task := range slices.Backward(o.Tasks) {
		if task.Outcome == evidence.TaskUnfinished {
			return task, true
		}
	}
	if len(o.Tasks) == 0 {
		return evidence.Task{}, false
	}
	return o.Tasks[len(o.Tasks)-1], true
}

func (o *Outcome) describe(event wire.TaskEvent) {
	var d description
	o.Err = errors.Join(o.Err, decodeDetails(event, &d))
	plays := o.Playbook.Plays
	switch {
	case d.Analysis != nil:
		o.Analysis = d.Analysis
	case d.Unstarted != "":
		o.Unstarted = d.Unstarted
	case len(d.Limit) > 0:
		o.Playbook.MissingFromLimit = d.Limit
	case d.Play != nil:
		o.Playbook.Plays = append(plays, *d.Play)
	case len(d.Files) > 0 && len(plays) > 0:
		play := &plays[len(plays)-1]
		play.Files = slices.Compact(slices.Sorted(slices.Values(append(play.Files, d.Files...))))
	default:
		o.Playbook.LoadedTags = append(o.Playbook.LoadedTags, d.Tags...)
	}
}

func (o *Outcome) start(event wire.TaskEvent) {
	o.Last = event
	if !event.Unasked {
		o.Playbook.Asked++
	}
	task := evidence.Task{
		ID: event.ID, Name: event.Task, Role: event.Role, Host: event.Host, Unasked: event.Unasked,
		Started: time.Unix(0, event.Nanos), Outcome: evidence.TaskUnfinished, PlayNumber: len(o.Playbook.Plays),
	}
	if task.PlayNumber > 0 {
		task.Play = o.Playbook.Plays[task.PlayNumber-1].Name
	}
	o.Err = errors.Join(o.Err, decodeDetails(event, &task))
	o.Tasks = append(o.Tasks, task)
}

func (o *Outcome) end(event wire.TaskEvent) {
	at, started := slices.BinarySearchFunc(o.Tasks, event.ID, func(task evidence.Task, id int) int { return task.ID - id })
	if started {
		task := &o.Tasks[at]
		task.Ended, task.Delegates = time.Unix(0, event.Nanos), event.Delegates
		o.Err = errors.Join(o.Err, decodeDetails(event, task))
	}
}

// decodeDetails sets the fields that the event has, and leaves the others as they are.
func decodeDetails[T description | evidence.Task](event wire.TaskEvent, into *T) error {
	if len(event.Details) == 0 {
		return nil
	}
	if err := json.Unmarshal(event.Details, into); err != nil {
		return fmt.Errorf("the callback plugin's report on task %q cannot be read: %w", event.Task, err)
	}
	return nil
}
