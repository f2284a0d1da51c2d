package lab

import (
	"slices"
	"strconv"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

func TestStandInCallsAreMaskedAndBounded(t *testing.T) {
	r := newRecord(nil, redact.New("", ""))
	for pid := range 2 {
		r.addStandInCall(evidence.StandInCall{StandIn: "mesh", Actor: evidence.Actor{PID: pid}, Unanswered: true, Args: []string{"join", "--token", "Zx81kkLmq0", "a b"}})
	}
	if calls := r.run.StandInCalls; len(calls) != 1 || !slices.Equal(calls[0].Args, []string{"join", "--token", redact.Mask, "a b"}) {
		t.Errorf("got %+v", calls)
	}
	for i := range 100 {
		r.addStandInCall(evidence.StandInCall{StandIn: "poll", Unanswered: true, Args: []string{strconv.Itoa(i)}})
	}
	if got := len(r.run.StandInCalls); got != 21 {
		t.Errorf("%d calls are kept, want 21", got)
	}
}
