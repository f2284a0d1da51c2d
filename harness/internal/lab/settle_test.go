package lab

import (
	"testing"

	"github.com/proxygate/proxygate/harness/scenario"
)

func TestWhichStepsAreSettled(t *testing.T) {
	steps := []scenario.Step{{Name: "prepare"}, {Name: "deploy", Proxy: scenario.FirstProxy}, {Name: "change", Proxy: scenario.SecondProxy}, {Name: "last"}}
	for name, want := range map[string]bool{"prepare": false, "deploy": true, "change": false, "last": true, "unlisted": true} {
		if needsSettling(steps, name, scenario.FirstProxy) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
