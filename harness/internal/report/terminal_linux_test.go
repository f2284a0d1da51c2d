package report

import (
	"os"
	"strings"
	"testing"
)

func TestColorFor(t *testing.T) {
	pty, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer pty.Close()
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	if !ColorFor(pty) || ColorFor(&strings.Builder{}) {
		t.Error("only a terminal should get colour")
	}
	if t.Setenv("NO_COLOR", "1"); ColorFor(pty) {
		t.Error("NO_COLOR does not hold")
	}
}
