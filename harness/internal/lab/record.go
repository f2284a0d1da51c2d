package lab

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// maxMisses bounds run.json when a client asks for one missing thing after another.
const maxMisses = 1000

// maxFailedLookups bounds it when a program asks for one unknown name after another.
const maxFailedLookups = 10_000

// record keeps a run's output folder, and the description of the run that is saved there as run.json.
// It is safe for concurrent use.
type record struct {
	writer   *rundir.Writer
	redactor *redact.Redactor

	// intact is cancelled at the first gap, with that gap as its cause.
	intact     context.Context
	markBroken context.CancelCauseFunc

	mu  sync.Mutex
	run evidence.Run
}

func newRecord(writer *rundir.Writer, redactor *redact.Redactor) *record {
	r := &record{writer: writer, redactor: redactor}
	r.intact, r.markBroken = context.WithCancelCause(context.Background())
	return r
}

// update changes the run's description in memory. The next save writes it.
func (r *record) update(change func(*evidence.Run)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.run)
}

// save writes run.json. Only a complete run can pass.
func (r *record) save(complete bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run.Complete = complete
	return r.writer.Save(r.run)
}

// pause saves the run as one whose remaining steps are left out on purpose.
func (r *record) pause() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run.Paused = true
	return r.writer.Save(r.run)
}

// addGap records that evidence is missing, and cancels the contexts that untilGap has given out.
func (r *record) addGap(gap evidence.Gap) {
	gap.Message = r.redactor.String(gap.Message)
	r.update(func(run *evidence.Run) {
		if !slices.Contains(run.Gaps, gap.Message) {
			run.Gaps, run.GapDetails = append(run.Gaps, gap.Message), append(run.GapDetails, gap)
		}
	})
	r.markBroken(errors.New(gap.Message))
}

// err returns the first gap that was added, or nil.
func (r *record) err() error { return context.Cause(r.intact) }

// untilGap returns a context that also ends at the first gap, since there is then no point in going on.
func (r *record) untilGap(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(r.intact, func() { cancel(r.err()) })
	return ctx, func() { stop(); cancel(nil) }
}

func (r *record) addMiss(miss evidence.Miss) {
	miss.PID = 0
	r.update(func(run *evidence.Run) {
		if len(run.Misses) < maxMisses && !slices.Contains(run.Misses, miss) {
			run.Misses = append(run.Misses, miss)
		}
	})
}

// addStandInCall keeps one entry for calls that are the same. Of a stand-in that is polled with
// ever new arguments, it keeps enough unanswered calls to say what is missing.
func (r *record) addStandInCall(call evidence.StandInCall) {
	const maxUnanswered = 20
	call.PID = 0
	// The value after --token is known as a secret only by the argument before it, and the writer masks each one alone.
	call.Args = slices.Clone(call.Args)
	for i := 1; i < len(call.Args); i++ {
		if masked, ok := strings.CutPrefix(r.redactor.String(call.Args[i-1]+" "+call.Args[i]), call.Args[i-1]+" "); ok {
			call.Args[i] = masked
		}
	}
	r.update(func(run *evidence.Run) {
		unanswered := 0
		for _, known := range run.StandInCalls {
			if reflect.DeepEqual(known, call) {
				return
			}
			if len(known.Args) > 0 && known.StandIn == call.StandIn && known.Step == call.Step && known.Node == call.Node {
				unanswered++
			}
		}
		if len(call.Args) == 0 || unanswered < maxUnanswered {
			run.StandInCalls = append(run.StandInCalls, call)
		}
	})
}

// addFailedLookup keeps one entry for a program that asks for the same name again and again.
func (r *record) addFailedLookup(lookup evidence.Flow) {
	lookup.PID = 0
	full := false
	r.update(func(run *evidence.Run) {
		if slices.ContainsFunc(run.FailedLookups, func(known evidence.Flow) bool {
			return known.Step == lookup.Step && known.Node == lookup.Node && known.Actor == lookup.Actor && known.Target == lookup.Target && known.Holder == lookup.Holder
		}) {
			return
		}
		if full = len(run.FailedLookups) == maxFailedLookups; !full {
			run.FailedLookups = append(run.FailedLookups, lookup)
		}
	})
	if full {
		r.addGap(evidence.Gap{Kind: evidence.GapNotRecorded, Step: lookup.Step, Message: "more DNS lookups failed than can be saved"})
	}
}

func (r *record) beginStep(step evidence.Step) {
	r.update(func(run *evidence.Run) { run.Paused, run.Steps = false, append(run.Steps, step) })
}

// updateStep replaces the step that began last.
func (r *record) updateStep(step evidence.Step) {
	r.update(func(run *evidence.Run) { run.Steps[len(run.Steps)-1] = step })
}

func (r *record) steps() []evidence.Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.run.Steps)
}

func (r *record) began(step string) bool {
	return slices.ContainsFunc(r.steps(), func(s evidence.Step) bool { return s.Name == step })
}

// forget drops the evidence of a step that is about to run a second time, and the gap that its interruption left.
func (r *record) forget(step string) error {
	if !r.began(step) {
		return nil
	}
	r.update(func(run *evidence.Run) {
		run.Misses = slices.DeleteFunc(run.Misses, func(miss evidence.Miss) bool { return miss.Step == step })
		run.StandInCalls = slices.DeleteFunc(run.StandInCalls, func(call evidence.StandInCall) bool { return call.Step == step })
		run.FailedLookups = slices.DeleteFunc(run.FailedLookups, func(lookup evidence.Flow) bool { return lookup.Step == step })
		var open []evidence.Gap
		for _, gap := range run.GapDetails {
			if gap.Kind != evidence.GapStepUnfinished || gap.Step != step {
				open = append(open, gap)
			} else if at := slices.Index(run.Gaps, gap.Message); at >= 0 {
				run.Gaps = slices.Delete(run.Gaps, at, at+1)
			}
		}
		run.GapDetails = open
	})
	return r.writer.Forget(step)
}
