package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/lab"
)

func play(mode Mode) string {
	var out strings.Builder
	board := New(&out, mode)
	view := board.Scenario("up")
	view.Tell(lab.Progress{Step: "deploy"})
	view.Tell(lab.Progress{Flows: 3})
	view.Tell(lab.Progress{Step: "deploy", Task: "Get\x1b[2J"})
	_, _ = view.Write([]byte("ok\r\n"))
	view.Tell(lab.Progress{Ended: &evidence.Step{Name: "deploy", Outcome: evidence.Succeeded, Seconds: 2}})
	view.Finish()
	var text string
	board.Above(func() { text = out.String() })
	return text
}

func TestALogGetsPlainLines(t *testing.T) {
	const want = `[up] starting the lab
[up] deploy: started
[up] deploy: Get\x1b[2J
[up] | ok
[up] deploy: succeeded in 2.0s, 3 flows so far
`
	if got := play(Plain); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestATerminalGetsALineThatIsErased(t *testing.T) {
	got := play(Live)
	if !strings.Contains(got, `3 flows  Get\x1b[2J`) || !strings.HasSuffix(got, "\x1b[A\r\x1b[J") {
		t.Errorf("got %q", got)
	}
}

func TestALogGetsFewTasksButTheOneThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		view := New(&out, Plain).Scenario("up")
		for _, task := range []string{"", "first", "quick", "hangs"} {
			view.Tell(lab.Progress{Step: "deploy", Task: task})
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		if want := "started\n[up] deploy: first\n[up] deploy: hangs\n"; !strings.HasSuffix(out.String(), want) {
			t.Errorf("got\n%s", &out)
		}
	})
}
