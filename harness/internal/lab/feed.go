package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

const (
	pollEvery = 250 * time.Millisecond
	// answerPatience is how long a silent gateway or node counts as busy, not dead.
	answerPatience = 2 * time.Minute
	// maxMisses bounds run.json when a client asks for one missing thing after another.
	maxMisses = 1000
)

// feed is the gateway's event log on its way into the output folder.
type feed struct {
	// recording is set once the gateway has been configured.
	recording bool
	// complaints is the end of the gateway's standard error.
	complaints tail

	mu     sync.Mutex
	offset int64
	flows  int
	// step is the step under way, and playbook its news from Ansible.
	step     string
	playbook ansible.Outcome
	// seen holds, by node, the holders that wait for the step's snapshot.
	seen map[string][]evidence.Holder
}

// follow keeps the output folder up to date, so that little is lost if the
// gateway is. It runs during steps only: between them the folder is being judged.
func (l *Lab) follow() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() {
		for ticks := time.Tick(pollEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			switch err := l.catchUp(ctx); {
			case err == nil:
				continue
			case ctx.Err() != nil:
			case l.link.Lost():
				l.gatewayLost()
			default:
				l.gap(err.Error())
			}
			return
		}
	})
	return func() { cancel(); following.Wait() }
}

// gatewayLost records why the link has closed, as far as the engine can tell.
func (l *Lab) gatewayLost() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if _, err := l.engine.Client.Ping(ctx, client.PingOptions{}); err != nil {
		l.gap("the engine stopped answering in mid-run")
		return
	}
	l.gap(strings.TrimSuffix("the gateway stopped in mid-run: "+l.feed.complaints.String(), ": "))
}

// flush brings all that has happened so far into the output folder.
func (l *Lab) flush(ctx context.Context) error {
	if !l.feed.recording {
		return nil
	}
	if _, err := ask(ctx, l.link, wire.Flush, wire.Gateway, wire.None{}); err != nil {
		return err
	}
	return l.catchUp(ctx)
}

// ask makes a call that ought to be quick.
func ask[In, Out any](ctx context.Context, link *wire.Link, method wire.Method[In, Out], to string, in In) (Out, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerPatience,
		fmt.Errorf("%s has not answered for %v", strings.TrimPrefix(to, "_"), answerPatience))
	defer cancel()
	return method.Call(ctx, link, to, in)
}

func (l *Lab) catchUp(ctx context.Context) error {
	f := &l.feed
	for more := true; more; {
		f.mu.Lock()
		offset := f.offset
		f.mu.Unlock()
		page, err := ask(ctx, l.link, wire.Events, wire.Gateway, offset)
		if err != nil {
			return err
		}
		if more, err = l.enter(offset, page); err != nil {
			return fmt.Errorf("the output folder cannot be written: %w", err)
		}
	}
	return nil
}

// enter takes in the page that was read at offset, and reports whether to read on.
func (l *Lab) enter(offset int64, page wire.Page) (more bool, err error) {
	f := &l.feed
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
			err = l.writer.Flow(*event.Flow)
		case event.Lookup != nil:
			err = l.writer.Lookup(*event.Lookup)
		case event.Seen != nil:
			f.seen[event.Seen.Node] = append(f.seen[event.Seen.Node], event.Seen.Holder)
		case event.Miss != nil:
			l.miss(*event.Miss)
		case event.Task != nil:
			if news := event.Task; news.State == wire.TaskStarted && news.Task != f.playbook.Last.Task {
				l.options.Progress(Progress{Step: f.step, Task: l.redactor.String(news.Task)})
			}
			// The message is about to be shortened, and half a password is no longer recognised.
			event.Task.Message = l.redactor.String(event.Task.Message)
			f.playbook.Add(*event.Task)
		case event.Gap != "":
			l.gap(l.redactor.String(event.Gap))
		}
		if err != nil {
			return false, err
		}
	}
	if f.flows > before {
		l.options.Progress(Progress{Flows: f.flows})
	}
	return page.More, nil
}

func (l *Lab) miss(miss evidence.Miss) {
	l.mu.Lock()
	defer l.mu.Unlock()
	miss.PID = 0
	if len(l.run.Misses) < maxMisses && !slices.Contains(l.run.Misses, miss) {
		l.run.Misses = append(l.run.Misses, miss)
	}
}
