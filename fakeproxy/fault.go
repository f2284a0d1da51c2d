package fakeproxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/proxygate/proxygate/fakeproxy/glob"
)

// faults assigns faults to requests, in the order in which the requests arrive.
type faults struct {
	list []Fault
	mu   sync.Mutex
	used []int
}

func (f *faults) set(list []Fault) {
	f.list, f.used = slices.Clone(list), make([]int, len(list))
	for i := range f.list {
		f.list[i].Host = normalHost(f.list[i].Host)
	}
}

// take returns the zero Fault if none applies.
func (f *faults) take(host, step string) Fault {
	for i, fault := range f.list {
		if fault.Host != "" && !glob.Match(fault.Host, host) || fault.Step != "" && fault.Step != step {
			continue
		}
		f.mu.Lock()
		f.used[i]++
		left := fault.Count == 0 || f.used[i] <= fault.Count
		f.mu.Unlock()
		if left {
			return fault
		}
	}
	return Fault{}
}

func (f Fault) describe() string {
	var parts []string
	if f.Delay > 0 {
		parts = append(parts, "a delay of "+f.Delay.String())
	}
	switch {
	case f.Outage:
		parts = append(parts, "an outage")
	case f.Status != 0:
		parts = append(parts, fmt.Sprintf("status %d", f.Status))
	default:
		if f.Throttle > 0 {
			parts = append(parts, fmt.Sprintf("a throttle of %d bytes a second", f.Throttle))
		}
		if f.ResetAfter > 0 {
			parts = append(parts, fmt.Sprintf("a reset after %d bytes", f.ResetAfter))
		}
	}
	return "injected " + strings.Join(parts, " and ")
}

// sleep reports whether all of d passed.
func sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return true
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

var errInjectedReset = errors.New("injected reset")

// A shaper throttles and resets what goes to one client.
type shaper struct {
	client *client
	fault  Fault
	passed int64
	due    time.Time
}

// newShaper returns nil if the fault leaves the bytes alone.
func newShaper(c *client, fault Fault) *shaper {
	if fault.Throttle == 0 && fault.ResetAfter == 0 {
		return nil
	}
	return &shaper{client: c, fault: fault}
}

// slicesPerSecond keeps a throttled stream smooth enough for a client's own speed checks.
const slicesPerSecond = 20

// write passes p to send, which must not buffer.
func (s *shaper) write(p []byte, send func([]byte) (int, error)) (written int, err error) {
	for written < len(p) {
		size := int64(len(p) - written)
		if limit := s.fault.ResetAfter; limit > 0 {
			if s.passed == limit {
				s.client.reset()
				return written, errInjectedReset
			}
			size = min(size, limit-s.passed)
		}
		if rate := s.fault.Throttle; rate > 0 {
			size = min(size, max(1, rate/slicesPerSecond))
			// A sleep that took too long is made up for, but an idle period does not allow a burst afterwards.
			if now := time.Now(); now.Sub(s.due) > time.Second/slicesPerSecond {
				s.due = now
			}
			s.due = s.due.Add(time.Duration(size) * time.Second / time.Duration(rate))
			if !sleep(s.client.ctx, time.Until(s.due)) {
				return written, s.client.ctx.Err()
			}
		}
		n, err := send(p[written : written+int(size)])
		written += n
		s.passed += int64(n)
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
