package gate

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/gate/progress"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/internal/report"
)

// Console shows progress and verdicts to the user, and to GitHub Actions when it runs there. It is safe for concurrent use.
type Console struct {
	stdout, stderr io.Writer
	board          *progress.Board
	verbose        bool
}

// NewConsole prints verdicts to stdout and progress to stderr. With verbose, progress includes the steps' output.
func NewConsole(stdout, stderr io.Writer, verbose bool) *Console {
	return &Console{stdout: stdout, stderr: stderr, board: progress.New(stderr, progress.ModeFor(stderr)), verbose: verbose}
}

// Follow sets a lab's options so that its progress is shown under name, until finish is called.
func (c *Console) Follow(name string, options *lab.Options) (finish func()) {
	view := c.board.Scenario(name)
	options.Progress = view.Tell
	if c.verbose {
		options.Output = view
	}
	return view.Finish
}

// Announce shows a run's findings and its verdict.
func (c *Console) Announce(result Result) {
	var errs []error
	c.board.Above(func() {
		options := report.TerminalOptions{Color: report.ColorFor(c.stdout)}
		if result.Saved != nil {
			options.Dir = result.Saved.Dir
		}
		if os.Getenv("GITHUB_ACTIONS") == "true" {
			errs = append(errs, report.Annotations(c.stdout, result.Report))
		}
		if result.Saved != nil {
			c.showMisses(result.Saved.Run.Misses)
		}
		report.Terminal(c.stdout, result.Report, options)
		if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" {
			errs = append(errs, appendSummary(path, result.Report))
		}
	})
	if err := errors.Join(errs...); err != nil {
		c.tell("proxygate: %v", err)
	}
}

func appendSummary(path string, r evidence.Report) error {
	summary, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(report.Summary(summary, r), summary.Close())
}

// tell prints a line to standard error.
func (c *Console) tell(format string, args ...any) {
	c.board.Above(func() { _, _ = fmt.Fprintf(c.stderr, format+"\n", args...) })
}

func (c *Console) tally(verdicts []evidence.Verdict) {
	counts := map[evidence.Verdict]int{}
	for _, verdict := range verdicts {
		counts[verdict]++
	}
	_, _ = fmt.Fprintf(c.stdout, "\n%d scenarios: %d passed, %d failed, %d with no verdict\n",
		len(verdicts), counts[evidence.Pass], counts[evidence.Fail], len(verdicts)-counts[evidence.Pass]-counts[evidence.Fail])
}
