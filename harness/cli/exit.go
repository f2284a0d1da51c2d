package cli

import (
	"fmt"

	"github.com/proxygate/proxygate/harness/evidence"
)

// git bisect run reads 0, 1 and 125 as good, bad and skip.
const (
	exitPass      = 0
	exitFindings  = 1
	exitUsage     = 2
	exitNoVerdict = 125
)

// exitError ends a command with a status. Any other error is bad usage.
type exitError struct {
	code int
	err  error // nil if the command has already said why
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.code)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// noVerdict marks trouble that is not the user's input: the engine, an image, the disk.
func noVerdict(err error) error { return &exitError{code: exitNoVerdict, err: err} }

// exitFor turns verdicts into a command's result. A failure outweighs a missing verdict.
func exitFor(verdicts ...evidence.Verdict) error {
	var err error
	for _, verdict := range verdicts {
		if verdict == evidence.Fail {
			return &exitError{code: exitFindings}
		}
		if verdict != evidence.Pass {
			err = &exitError{code: exitNoVerdict}
		}
	}
	return err
}
