package lab

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

const (
	pollEvery = 250 * time.Millisecond
	// answerTimeout is how long a silent gateway or node counts as busy, not dead.
	answerTimeout = 2 * time.Minute
)

// feed reads the gateway's event log and passes each event on to the record.
type feed struct {
	link     *wire.Link
	record   *record
	progress func(Progress)

	mu sync.Mutex
	// offset is how much of the event log has been read, and flows how many flows that held.
	offset int64
	flows  int
	// step is the step under way, and playbook what Ansible has reported during it.
	step     string
	playbook ansible.Outcome
	// seen holds, by node, the settings of the processes that used the network. They go into the step's snapshot.
	seen map[string][]evidence.Holder
}

func newFeed(link *wire.Link, record *record, progress func(Progress)) *feed {
	return &feed{link: link, record: record, progress: progress, seen: map[string][]evidence.Holder{}}
}

// beginStep says which step the events that follow belong to.
func (f *feed) beginStep(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.step, f.playbook = name, ansible.Outcome{}
}

// playbookOutcome returns what Ansible has reported during the current step.
func (f *feed) playbookOutcome() ansible.Outcome {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.playbook
}

// takeSeen returns the settings of the processes that used the network since the last call, by node.
func (f *feed) takeSeen() map[string][]evidence.Holder {
	f.mu.Lock()
	defer f.mu.Unlock()
	seen := f.seen
	f.seen = map[string][]evidence.Holder{}
	return seen
}

// poll keeps the output folder up to date, so that little is lost if the gateway stops. It runs
// during steps only, because between them the folder is being judged. whyLost explains a closed link.
func (f *feed) poll(whyLost func() evidence.Gap) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	polling.Go(func() {
		for ticks := time.Tick(pollEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			switch err := f.catchUp(ctx); {
			case err == nil:
				continue
			case ctx.Err() != nil:
			case f.link.Lost():
				f.record.addGap(whyLost())
			default:
				f.record.addGap(evidence.Gap{Kind: evidence.GapNotRecorded, Message: err.Error()})
			}
			return
		}
	})
	return func() { cancel(); polling.Wait() }
}

// flush brings all that has happened so far into the output folder.
func (f *feed) flush(ctx context.Context) error {
	if _, err := ask(ctx, f.link, wire.Flush, wire.Gateway, wire.None{}); err != nil {
		return err
	}
	return f.catchUp(ctx)
}

// ask makes a call that ought to be quick.
func ask[In, Out any](ctx context.Context, link *wire.Link, method wire.Method[In, Out], to string, in In) (Out, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout,
		fmt.Errorf("%s has not answered for %v", strings.TrimPrefix(to, "_"), answerTimeout))
	defer cancel()
	return method.Call(ctx, link, to, in)
}

func (f *feed) catchUp(ctx context.Context) error {
	for more := true; more; {
		f.mu.Lock()
		offset := f.offset
		f.mu.Unlock()
		page, err := ask(ctx, f.link, wire.Events, wire.Gateway, offset)
		if err != nil {
			return err
		}
		if more, err = f.addPage(offset, page); err != nil {
			return fmt.Errorf("the output folder cannot be written: %w", err)
		}
	}
	return nil
}

// addPage handles the page that was read at offset, and reports whether to read on.
func (f *feed) addPage(offset int64, page wire.Page) (more bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if offset != f.offset {
		return true, nil // another reader was quicker
	}
	f.offset = page.Next
	before := f.flows
	for _, event := range page.Events {
		switch {
		case event.Flow != nil:
			f.flows++
			err = f.record.writer.Flow(*event.Flow)
		case event.Lookup != nil:
			err = f.record.writer.Lookup(*event.Lookup)
		case event.Seen != nil:
			f.seen[event.Seen.Node] = append(f.seen[event.Seen.Node], event.Seen.Holder)
		case event.FailedLookup != nil:
			f.record.addFailedLookup(*event.FailedLookup)
		case event.AddedAddress != nil:
			f.record.update(func(run *evidence.Run) { run.AddedAddresses = append(run.AddedAddresses, *event.AddedAddress) })
		case event.StandInCall != nil:
			f.record.addStandInCall(*event.StandInCall)
		case event.Miss != nil:
			f.record.addMiss(*event.Miss)
		case event.Task != nil:
			if news := event.Task; news.State == wire.TaskStarted && news.Task != f.playbook.Last.Task {
				f.progress(Progress{Step: f.step, Task: f.record.redactor.String(news.Task)})
			}
			// The message is about to be shortened, and half a password is no longer recognised.
			event.Task.Message = f.record.redactor.String(event.Task.Message)
			f.playbook.Add(*event.Task)
		case event.Gap != "":
			f.record.addGap(evidence.Gap{Kind: evidence.GapNotRecorded, Step: f.step, Message: event.Gap})
		}
		if err != nil {
			return false, err
		}
	}
	if f.flows > before {
		f.progress(Progress{Flows: f.flows})
	}
	return page.More, nil
}
