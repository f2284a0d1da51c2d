package matchers

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/report"
	"github.com/proxygate/proxygate/harness/internal/report/flowview"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

// A message shows this much. The output folder has the rest.
const (
	maxLines    = 10
	maxWidth    = 300
	maxNames    = 30
	maxFindings = 5
)

// line makes text from the lab fit to print.
func line(text string) string {
	if runes := []rune(text); len(runes) > maxWidth {
		text = string(runes[:maxWidth]) + "…"
	}
	return plain.Line(text)
}

func list(names []string) string {
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > maxNames:
		return fmt.Sprintf("%s and %d more", list(names[:maxNames]), len(names)-maxNames)
	}
	return plain.Line(strings.Join(names, ", "))
}

// section is a heading over the first few distinct lines, or nothing if there are none.
func section(heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	text, seen := heading+"\n", map[string]bool{}
	for _, l := range lines {
		if !seen[l] && len(seen) < maxLines {
			text += "  " + line(l) + "\n"
		}
		seen[l] = true
	}
	if len(seen) > maxLines {
		text += fmt.Sprintf("  and %d more\n", len(seen)-maxLines)
	}
	return text
}

// flowList keeps the first few distinct flows, and counts the rest.
type flowList struct {
	lines  []string
	counts [maxLines]int
	total  int
}

func (l *flowList) add(flow *evidence.Flow) {
	l.total++
	// Without their times, repeats are equal.
	_, text, _ := strings.Cut(flowview.Line(*flow), " ")
	at := slices.Index(l.lines, text)
	if at < 0 && len(l.lines) < maxLines {
		at, l.lines = len(l.lines), append(l.lines, text)
	}
	if at >= 0 {
		l.counts[at]++
	}
}

func (l *flowList) section(heading, otherwise string) string {
	if l.total == 0 && otherwise != "" {
		return otherwise + "\n"
	}
	lines, rest := slices.Clone(l.lines), l.total
	for i := range lines {
		if rest -= l.counts[i]; l.counts[i] > 1 {
			lines[i] += fmt.Sprintf(" (%d times)", l.counts[i])
		}
	}
	if rest > 0 {
		return section(heading, lines) + fmt.Sprintf("  and %d more\n", rest)
	}
	return section(heading, lines)
}

// describeSettings shows the selected settings as they were last seen.
func (v *view) describeSettings() string {
	selected := v.selectedHolders()
	if len(selected) > 0 {
		last := selected[len(selected)-1].State.Step
		selected = slices.DeleteFunc(selected, func(h *holders.Holder) bool { return h.State.Step != last })
		if lines := settingLines(selected); len(lines) > 0 {
			return section(settingsHeading(last), lines)
		}
	}
	return "It has no proxy settings.\n"
}

func settingsHeading(step string) string { return fmt.Sprintf("Its proxy settings in step %q:", step) }

// settingLines describes each setting by the line that it comes from, so that a service's files and its process read as one.
func settingLines(selected []*holders.Holder) []string {
	var lines []string
	for _, h := range selected {
		for _, set := range h.Effective() {
			source := h.Who()
			if place := h.PlaceOf(set); place.Line > 0 {
				source = fmt.Sprintf("%s:%d", place.File, place.Line)
			}
			lines = append(lines, fmt.Sprintf("%s: %s: %s=%s", h.State.Node, source, set.Name, set.Value))
		}
	}
	return lines
}

// describeFindings prints the first few findings as the command does, without its verdict.
func describeFindings(findings []evidence.Finding) string {
	var out strings.Builder
	report.Terminal(&out, evidence.Report{Findings: findings[:min(len(findings), maxFindings)]}, report.TerminalOptions{})
	text := out.String()
	text = text[:strings.LastIndex(text, "\n\n")+1]
	if len(findings) > maxFindings {
		text += fmt.Sprintf("\nand %d more findings\n", len(findings)-maxFindings)
	}
	return text
}

func missing(gaps []string) error {
	return errors.New(strings.TrimSpace(section("evidence is missing:", gaps)))
}
