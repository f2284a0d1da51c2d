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
	// unmarked is set if the task's processes do not carry its variable.
	unmarked bool
	// end is 0 while the task runs.
	start, end int64
}

func (t timeline) end(event wire.TaskEvent) {
	for i := range slices.Backward(t) {
		if t[i].host == event.Host && t[i].id == event.ID {
			t[i].end = event.Nanos
			return
		}
	}
}

// at is for a process that carries no task's variable. Of the tasks that were running, it prefers the node's own over
// another host's, which may have been delegated. If a task started the process, one that sets no variable comes first.
func (t timeline) at(node string, when time.Time, byTask bool) (best span) {
	nanos := when.UnixNano()
	// A host runs one task at a time, so only its last start can still be running.
	passed := map[string]bool{}
	bestRank := -1
	for _, s := range slices.Backward(t) {
		if s.start > nanos || passed[s.host] {
			continue
		}
		passed[s.host] = true
		rank := 0
		if s.end == 0 || s.end >= nanos {
			rank = 1
			if s.host == node {
				rank++
			}
			if s.unmarked && byTask {
				rank += 2
			}
		}
		if rank > bestRank {
			best, bestRank = s, rank
		}
	}
	return best
}
