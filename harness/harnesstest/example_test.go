package harnesstest_test

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/harnesstest"
)

func ExampleRun() {
	// In a test file, this is func TestDeploy(t *testing.T).
	_ = func(t *testing.T) {
		result := harnesstest.Run(t, harnesstest.Load(t, "deploy.yaml"))
		if result.Report.Verdict != evidence.Pass {
			t.Error("the deploy does not work behind a proxy")
		}
	}
}
