package attribution

import (
	"slices"
	"time"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// timeline is when each Ansible task of a step ran on each host, in the order of their starts.
type timeline []span

type span struct {
	id                     int
	step, host, task, role string
	// end is 0 while the task runs.
	start, end int64
}

func (t *timeline) add(event wire.TaskEvent) {
	switch event.State {
	case wire.TaskStarted:
		*t = append(*t, span{id: event.ID, host: event.Host, task: event.Task, role: event.Role, start: event.Nanos})
	case wire.TaskDone, wire.TaskFailed:
		for i := range slices.Backward(*t) {
			if s := &(*t)[i]; s.host == event.Host && s.id == event.ID {
				s.end = event.Nanos
				return
			}
		}
	default:
	}
}

// at is for a process that does not carry its task's variable. It gives the task that the node
// was busy with: its own or, failing that, another host's, which may have been delegated to it.
func (t timeline) at(node string, when time.Time) span {
	nanos := when.UnixNano()
	// A host runs one task at a time, so only its last start can still be running.
	passed := map[string]bool{}
	var best *span
	for i := range slices.Backward(t) {
		s := &t[i]
		if s.start > nanos || passed[s.host] {
			continue
		}
		passed[s.host] = true
		running := s.end == 0 || s.end >= nanos
		if s.host == node && running {
			return *s
		}
		if best == nil || running && best.end != 0 && best.end < nanos {
			best = s
		}
	}
	if best == nil {
		return span{}
	}
	return *best
}
