package fakeproxy

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Exchange is a request, a tunnel or an invalid request, as the proxy saw it.
type Exchange struct {
	// ID counts from 1 in each Proxy.
	ID uint64
	// Tunnel is the ID of the CONNECT in which an intercepted request came, and otherwise 0.
	Tunnel uint64
	Client netip.AddrPort
	// Accepted is when the client's connection was accepted, and Time when the exchange began.
	Accepted, Time time.Time
	// Step is the name last given to SetStep when the exchange began.
	Step string

	// Target is host:port, in lower case. It is empty for an invalid request that names no target.
	Target string
	Method string
	// URL is empty for a tunnel. It never holds a user or a password.
	URL       string
	UserAgent string

	// Status is 0 if nothing was answered.
	Status int
	// Sent and Received count the bytes of bodies, or of a tunnel, from the client's side.
	// For a head that could not be read, Sent is its size, up to 1 KiB.
	Sent, Received int64
	Duration       time.Duration
	// Open is set until the exchange ends.
	Open bool
	// Unfinished marks an exchange that ended only because the proxy was closed.
	Unfinished bool
	Problem    Problem
	// Detail explains Problem in words. Without a Problem, it may describe an unusual ending.
	Detail string
}

// Problem is what went wrong with an Exchange.
type Problem string

// The problems. Those from NoHost on mean that the client sent no valid proxy request.
const (
	AuthMissing    Problem = "auth-missing"
	AuthWrong      Problem = "auth-wrong"
	CARejected     Problem = "ca-rejected"
	Denied         Problem = "denied"
	PortDenied     Problem = "port-denied"
	Injected       Problem = "fault"
	Unreachable    Problem = "unreachable"
	NoHost         Problem = "no-host"
	TLSOnPlainPort Problem = "tls-on-plain-port"
	PlainOnTLSPort Problem = "plain-on-tls-port"
	OriginForm     Problem = "origin-form"
	HeaderTooLarge Problem = "header-too-large"
	Stalled        Problem = "stalled"
	Malformed      Problem = "malformed"
)

// A journal hands exchanges to Config.Record, and lets Close wait for those still to come.
type journal struct {
	record func(Exchange)
	// answered, if set, is called for an open exchange once its status is known.
	answered func(Exchange)
	closing  atomic.Bool

	mu     sync.Mutex
	idle   sync.Cond
	busy   int
	sealed bool
	open   map[uint64]*entry
	lastID uint64
	step   string
}

// hold keeps seal waiting until release. It fails once the journal is sealed.
func (j *journal) hold() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.sealed {
		j.busy++
	}
	return !j.sealed
}

func (j *journal) release() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.busy--; j.busy == 0 {
		j.idle.Broadcast()
	}
}

func (j *journal) seal() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.busy > 0 {
		j.idle.Wait()
	}
	j.sealed = true
}

// An entry is an Exchange in progress.
type entry struct {
	journal        *journal
	sent, received atomic.Int64

	mu sync.Mutex
	x  Exchange
}

func (j *journal) begin(c *client, x Exchange) *entry {
	x.Client, x.Accepted, x.Time = c.addr, c.accepted, time.Now()
	j.mu.Lock()
	j.lastID++
	x.ID, x.Step, x.Open = j.lastID, j.step, !j.sealed
	e := &entry{journal: j, x: x}
	if x.Open {
		j.busy++
		j.open[x.ID] = e
	}
	j.mu.Unlock()
	if x.Open {
		j.record(x)
	}
	return e
}

// InProgress returns the exchanges that have not ended, as they stand now, oldest first.
// The sizes of a tunnel in the middle of a large transfer may lag.
func (p *Proxy) InProgress() []Exchange {
	p.journal.mu.Lock()
	entries := slices.Collect(maps.Values(p.journal.open))
	p.journal.mu.Unlock()
	var open []Exchange
	for _, e := range entries {
		e.mu.Lock()
		x := e.x
		e.mu.Unlock()
		if x.Open {
			x.Duration, x.Sent, x.Received = time.Since(x.Time), e.sent.Load(), e.received.Load()
			open = append(open, x)
		}
	}
	slices.SortFunc(open, func(a, b Exchange) int { return cmp.Compare(a.ID, b.ID) })
	return open
}

func (e *entry) setStatus(status int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.x.Status = status
	if e.x.Open && e.journal.answered != nil {
		e.journal.answered(e.x)
	}
}

// setProblem keeps the first problem, which is the cause of any others. An injected
// fault yields to a real problem: a delay does not explain a rejected CA.
func (e *entry) setProblem(problem Problem, detail string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.x.Problem == "" || e.x.Problem == Injected && problem != "" {
		e.x.Problem, e.x.Detail = problem, detail
	}
}

// end may be called more than once.
func (e *entry) end() {
	e.mu.Lock()
	x := e.x
	e.x.Open = false
	e.mu.Unlock()
	if !x.Open {
		return
	}
	x.Open, x.Duration = false, time.Since(x.Time)
	x.Sent, x.Received = e.sent.Load(), e.received.Load()
	e.journal.record(x)
	e.journal.mu.Lock()
	delete(e.journal.open, x.ID)
	e.journal.mu.Unlock()
	e.journal.release()
}

// markIfClosing reports whether the proxy is closing, and if so marks the exchange as unfinished.
func (e *entry) markIfClosing() bool {
	if !e.journal.closing.Load() {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.x.Unfinished = true
	return true
}

// hasProblem reports whether the exchange already has a problem, such as an injected reset that cut a handshake short.
func (e *entry) hasProblem() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.x.Problem != ""
}
