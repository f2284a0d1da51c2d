// Package listing prints a snapshot's settings for a person to read.
package listing

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

const longestValue = 200

// Write lists the settings by holder, and then an empty line.
func Write(w io.Writer, snapshot evidence.Snapshot) error {
	var out strings.Builder
	if len(snapshot.Holders) == 0 && len(snapshot.Unread) > 0 {
		out.WriteString("no proxy settings found in what could be read\n")
	} else if len(snapshot.Holders) == 0 {
		out.WriteString("no proxy settings found\n")
	}
	for _, holder := range snapshot.Holders {
		fmt.Fprintln(&out, plain.Line(heading(holder)))
		for _, setting := range holder.Settings {
			fmt.Fprintln(&out, " ", plain.Line(line(setting)))
		}
	}
	_, err := io.WriteString(w, out.String()+"\n")
	return err
}

func heading(h evidence.Holder) string {
	var about []string
	if h.PID != 0 {
		about = append(about, "pid "+strconv.Itoa(h.PID))
	}
	if h.Client != "" {
		about = append(about, "read as "+h.Client)
	}
	title := string(h.Kind) + " " + cmp.Or(phrase.Join(" ", cmp.Or(h.Unit, h.Pod), h.Name, cmp.Or(h.Script, h.Exe)), h.File)
	if about != nil {
		title += " (" + strings.Join(about, ", ") + ")"
	}
	return title
}

func line(s evidence.Setting) string {
	value, place, note := s.Value, s.File, ""
	if runes := []rune(value); len(runes) > longestValue {
		value = string(runes[:longestValue]) + "..."
	}
	if s.Line > 0 {
		place += ":" + strconv.Itoa(s.Line)
	}
	if s.Overridden {
		note = "(overridden)"
	} else if s.Rejected != "" {
		note = "(ignored)"
	} else if s.RunTime {
		note = "(known only at run time)"
	}
	return phrase.Join("  ", s.Name+"="+value, place, note)
}
