// Package progress shows what running labs are doing: a line per lab that is
// redrawn on a terminal, and plain lines in a log.
package progress

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

// Mode is how progress is shown.
type Mode int

// Plain only appends lines, as a log needs. Live redraws a status line for each lab.
const (
	Plain Mode = iota
	Live
)

// ModeFor is Live for a terminal that can move its cursor.
func ModeFor(w io.Writer) Mode {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return Live
	}
	return Plain
}

// Board is the progress of any number of scenarios. It is safe for concurrent use.
type Board struct {
	out  io.Writer
	mode Mode

	mu    sync.Mutex
	views []*View
	// drawn is how many live lines are on the screen.
	drawn int
}

// New starts an empty board.
func New(out io.Writer, mode Mode) *Board { return &Board{out: out, mode: mode} }

// View is one scenario's part of a board.
type View struct {
	board      *Board
	name       string
	step, task string
	since      time.Time
	flows      int
	// resting is set for a while after a task was printed.
	resting bool
	done    chan struct{}
}

// Scenario adds a view. On a live board the caller must Finish it.
func (b *Board) Scenario(name string) *View {
	v := &View{board: b, name: plain.Line(name), since: time.Now(), done: make(chan struct{})}
	b.Above(func() { b.views = append(b.views, v) })
	if b.mode == Plain {
		v.say("starting the lab")
		return v
	}
	go func() {
		for ticks := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-v.done:
				return
			case <-ticks:
				b.Above(func() {})
			}
		}
	}()
	return v
}

// Finish takes the view off the board.
func (v *View) Finish() {
	close(v.done)
	v.board.Above(func() { v.board.views = slices.DeleteFunc(v.board.views, func(other *View) bool { return other == v }) })
}

// Tell shows an update from a lab.
func (v *View) Tell(update lab.Progress) {
	v.board.Above(func() {
		plain := v.board.mode == Plain
		switch {
		case update.Note != "":
			v.print(update.Note)
		case update.Ended != nil:
			v.print(fmt.Sprintf("%s: %s in %.1fs, %d flows so far", update.Ended.Name, update.Ended.Outcome, update.Ended.Seconds, v.flows))
			v.step, v.task, v.since = "judging", "", time.Now()
		case update.Task != "":
			if v.task = update.Task; plain && !v.resting {
				v.printTask()
			}
		case update.Step != "":
			if v.step, v.task, v.since = update.Step, "", time.Now(); plain {
				v.print(v.step + ": started")
			}
		default:
			v.flows = update.Flows
		}
	})
}

// taskEvery keeps a playbook of a thousand quick tasks from burying the verdict.
const taskEvery = 5 * time.Second

// printTask prints the current task. Of the tasks that start within taskEvery, only the last is printed,
// so a task that hangs is always shown.
func (v *View) printTask() {
	printed := v.task
	v.print(fmt.Sprintf("%s: %s", v.step, printed))
	v.resting = true
	time.AfterFunc(taskEvery, func() {
		v.board.Above(func() {
			if v.resting = false; v.task != "" && v.task != printed {
				v.printTask()
			}
		})
	})
}

// Write shows whole lines of a step's output.
func (v *View) Write(p []byte) (int, error) {
	v.board.Above(func() {
		for line := range strings.Lines(string(p)) {
			v.print("| " + strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
		}
	})
	return len(p), nil
}

func (v *View) say(text string) { v.board.Above(func() { v.print(text) }) }

func (v *View) print(text string) {
	_, _ = fmt.Fprintf(v.board.out, "[%s] %s\n", v.name, plain.Line(text))
}

// Above calls print with the live lines out of the way, so that what it prints stays.
func (b *Board) Above(print func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.drawn > 0 {
		_, _ = io.WriteString(b.out, ansi.CursorUp(b.drawn)+"\r"+ansi.EraseScreenBelow)
		b.drawn = 0
	}
	print()
	if b.mode == Plain {
		return
	}
	width, height := 80, 24
	if file, ok := b.out.(*os.File); ok {
		if w, h, err := term.GetSize(int(file.Fd())); err == nil && w > 0 {
			width, height = w, h
		}
	}
	// A line that wrapped or scrolled away could not be erased.
	for _, v := range b.views[:min(len(b.views), max(height-1, 1))] {
		line := fmt.Sprintf("[%s] %s  %s  %d flows  %s",
			v.name, cmp.Or(v.step, "starting the lab"), time.Since(v.since).Truncate(time.Second), v.flows, v.task)
		_, _ = fmt.Fprintln(b.out, ansi.Truncate(plain.Line(line), width-1, "…"))
		b.drawn++
	}
}
