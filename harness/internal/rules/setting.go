package rules

import (
	"cmp"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
)

// identifySetting is the identity of a finding about a value: its file or, if there is none,
// its program. A task is left out, since one play's environment reaches many tasks.
func identifySetting(rule string, h *holders.Holder, set *evidence.Setting) evidence.Identity {
	id := evidence.Identity{Rule: rule, File: h.PlaceOf(set).File}
	switch {
	case id.File != "":
	case h.Unit != "":
		id.Unit = h.Unit
	default:
		id.Actor = component.Stable(h.Actor)
		id.Task, id.Role = "", ""
	}
	return id
}

// pointAt starts a finding that shows a setting, with all of its value marked.
func pointAt(h *holders.Holder, set *evidence.Setting) evidence.Finding {
	return pointAtPart(h, set, 0, len(set.Value))
}

// pointAtPart starts a finding that shows a setting, with value[start:end] marked.
func pointAtPart(h *holders.Holder, set *evidence.Setting, start, end int) evidence.Finding {
	f := evidence.Finding{Actor: component.Stable(h.Actor), Component: h.ComponentName(), Place: h.PlaceOf(set)}
	f.Text = cmp.Or(f.Text, set.Name+"="+set.Value)
	// One line often assigns the same value to several names.
	from := max(strings.Index(f.Text, set.Name), 0)
	if at := strings.Index(f.Text[from:], set.Value); at >= 0 && set.Value != "" {
		f.Mark = [2]int{from + at + start, from + at + end}
	} else if at := strings.Index(f.Text[from:], set.Value[start:end]); at >= 0 && end-start > 1 {
		f.Mark = [2]int{from + at, from + at + end - start}
	} else {
		// The line spells the value with escapes or variables.
		f.Mark = [2]int{from, len(f.Text)}
	}
	return f
}
