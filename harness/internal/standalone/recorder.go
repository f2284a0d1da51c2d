package standalone

import (
	"io"
	"sync"
	"time"

	"github.com/proxygate/proxygate/fakeproxy"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/rundir/capture"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

const (
	// flushEvery is how far the recording and the live lines may lag behind. Writing each flow by itself would cost two system calls a request.
	flushEvery = 20 * time.Millisecond
	// announceAfter is how long an exchange must last to get an "in progress" line.
	announceAfter = time.Second
	// settleTime lets the proxy notice clients that have just left, so that their tunnels are not recorded as still open.
	settleTime = 250 * time.Millisecond
)

// A recorder redacts each exchange and passes it to the recording, the screen and the summary. Any of the three may be nil.
type recorder struct {
	redactor *redact.Redactor
	failed   chan<- error
	stop     chan struct{}
	stopped  sync.WaitGroup

	mu     sync.Mutex
	open   map[uint64]*openExchange
	log    *rundir.Recording
	screen *screen
	tally  *tally
}

type openExchange struct {
	fakeproxy.Exchange
	announced bool
}

func (r *recorder) start(live io.Writer) {
	r.open, r.stop = map[uint64]*openExchange{}, make(chan struct{})
	if live != nil {
		r.screen = newScreen(live)
	}
	r.stopped.Go(func() {
		ticker := time.NewTicker(flushEvery)
		defer ticker.Stop()
		for {
			select {
			case <-r.stop:
				return
			case <-ticker.C:
				if err := r.flush(); err != nil {
					r.failed <- err
					return
				}
			}
		}
	})
}

func (r *recorder) redact(x fakeproxy.Exchange) fakeproxy.Exchange {
	secrets := r.redactor
	x.Target, x.Method, x.URL = secrets.Name(x.Target), secrets.Name(x.Method), secrets.URL(x.URL)
	x.UserAgent, x.Detail = secrets.String(x.UserAgent), secrets.String(x.Detail)
	return x
}

func (r *recorder) record(x fakeproxy.Exchange) {
	if x.Open {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.open[x.ID] = &openExchange{Exchange: x}
		return
	}
	x = r.redact(x)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, x.ID)
	if r.log != nil {
		r.log.Add(capture.Flow(x))
	}
	if r.screen != nil {
		r.screen.add(x)
	}
	if r.tally != nil {
		r.tally.add(x)
	}
}

func (r *recorder) flush() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.screen != nil {
		due := time.Now().Add(-announceAfter)
		for _, x := range r.open {
			if !x.announced && x.Time.Before(due) {
				x.announced = true
				r.screen.add(r.redact(x.Exchange))
			}
		}
		r.screen.flush()
	}
	if r.log != nil {
		return r.log.Flush()
	}
	return nil
}

// settle waits briefly for the exchanges that are still open to end.
func (r *recorder) settle() {
	for end := time.Now().Add(settleTime); time.Now().Before(end); time.Sleep(time.Millisecond) {
		r.mu.Lock()
		open := len(r.open)
		r.mu.Unlock()
		if open == 0 {
			return
		}
	}
}

// close must be called after the proxy has been closed.
func (r *recorder) close() (err error) {
	close(r.stop)
	r.stopped.Wait()
	if r.log != nil {
		err = r.log.Close()
	}
	if r.screen != nil {
		r.screen.close()
	}
	return err
}
