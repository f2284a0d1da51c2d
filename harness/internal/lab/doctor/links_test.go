package doctor

import (
	"errors"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/fixtures/engine"
)

func TestOnlyAFailedCommandIsBlamedOnKernelModules(t *testing.T) {
	for _, tc := range []struct {
		err      error
		state    State
		modprobe bool
	}{
		{nil, OK, false},
		{engine.ExitError{Status: 2, Output: "Unknown device type."}, Failed, true},
		{errors.New("setrlimit: operation not permitted"), Failed, false},
	} {
		got := linksOutcome(tc.err)
		if got.State != tc.state || strings.Contains(got.Remedy, "modprobe") != tc.modprobe {
			t.Errorf("%v: got %+v", tc.err, got)
		}
	}
}
