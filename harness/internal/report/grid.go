package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

const (
	maxGridRows   = 60
	maxCellValues = 12
)

// activity is the flows and the settings of one component in one step. A program that is in no component has its own.
type activity struct {
	proxied, direct int
	// wrong counts flows by the rule that they break. They are not counted above.
	wrong map[string]int
	// settings is a set of name=value.
	settings map[string]bool
	findings []chip
}

// activities gathers the grid, by component and step. The step "" is the boot.
type activities struct {
	byWho map[string]map[string]*activity
	// read has the steps after which settings were read.
	read map[string]bool
}

func newActivities() activities {
	return activities{byWho: map[string]map[string]*activity{}, read: map[string]bool{}}
}

func (a activities) at(who, step string) *activity {
	if a.byWho[who] == nil {
		a.byWho[who] = map[string]*activity{}
	}
	if a.byWho[who][step] == nil {
		a.byWho[who][step] = &activity{wrong: map[string]int{}, settings: map[string]bool{}}
	}
	return a.byWho[who][step]
}

func (a activities) flow(who string, f evidence.Flow, wrong string) {
	switch at := a.at(who, f.Step); {
	case wrong != "":
		at.wrong[wrong]++
	case f.Route == evidence.Proxied:
		at.proxied++
	default:
		at.direct++
	}
}

func (a activities) holder(who, step string, h evidence.Holder) {
	for _, s := range h.Settings {
		if s.InEffect() {
			a.at(who, step).settings[s.Name+"="+s.Value] = true
		}
	}
}

func (a activities) finding(who, anchor string, f evidence.Finding) {
	for _, step := range append([]string{f.Step}, f.Steps...) {
		at := a.at(who, step)
		if !slices.ContainsFunc(at.findings, func(c chip) bool { return c.Text == f.Rule }) {
			at.findings = append(at.findings, chip{Kind: kindOf(f.Severity), Text: f.Rule, Anchor: anchor})
		}
	}
}

func kindOf(s scenario.Severity) string {
	if s == scenario.Error {
		return "error"
	}
	return "warning"
}

type grid struct {
	Steps   []string
	Rows    []gridRow
	Omitted int
}

type gridRow struct {
	Name string
	// Policy is empty for a program that is in no component.
	Policy scenario.Use
	Unused *chip
	Cells  []cell
	weight int
}

type cell struct {
	Step  string
	Chips []chip
	// Settings says how Values compare with those of the step before.
	Settings string
	Changed  bool
	Values   []string
	Wrong    bool
}

type chip struct{ Kind, Text, Count, Anchor string }

func (a activities) grid(saved *rundir.Saved, r evidence.Report) grid {
	for i, f := range r.Findings {
		if who := whoOf(f.Component, f.Node, f.Actor, f.File); who != "" && f.Rule != rulebook.StepFailed && f.Rule != rulebook.ProxyUnused {
			a.finding(who, anchor(i), f)
		}
	}
	var g grid
	policy := map[string]scenario.Use{}
	for _, c := range saved.Scenario.Components {
		if use := policy[label(c.Name)]; use != scenario.Required && use != scenario.Configured {
			policy[label(c.Name)] = c.Proxy
		}
	}
	for _, byStep := range a.byWho {
		if byStep[""] != nil {
			g.Steps = []string{""}
		}
	}
	for _, step := range stepsOf(saved) {
		if step.Outcome != notRun {
			g.Steps = append(g.Steps, step.Name)
		}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(a.byWho)), maps.Keys(policy))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		row := a.row(name, policy[name], g.Steps)
		// This finding belongs to no step.
		if i := slices.IndexFunc(r.Findings, func(f evidence.Finding) bool { return f.Rule == rulebook.ProxyUnused && label(f.Component) == name }); i >= 0 {
			row.Unused, row.weight = &chip{Kind: kindOf(r.Findings[i].Severity), Text: rulebook.ProxyUnused, Anchor: anchor(i)}, 2
		}
		g.Rows = append(g.Rows, row)
	}
	slices.SortStableFunc(g.Rows, func(a, b gridRow) int { return b.weight - a.weight })
	g.Omitted = max(0, len(g.Rows)-maxGridRows)
	g.Rows = g.Rows[:len(g.Rows)-g.Omitted]
	return g
}

func (a activities) row(who string, policy scenario.Use, steps []string) gridRow {
	row := gridRow{Name: who, Policy: policy}
	if policy != "" {
		row.weight = 1
	}
	var before map[string]bool
	for _, step := range steps {
		at := cmp.Or(a.byWho[who][step], &activity{})
		c := cell{Step: step, Chips: at.chips()}
		if a.read[step] {
			c.Settings, c.Changed, c.Values = compare(before, at.settings)
			before = at.settings
		}
		if c.Wrong = slices.ContainsFunc(c.Chips, func(c chip) bool { return c.Kind == "error" }); c.Wrong {
			row.weight = 2
		}
		row.Cells = append(row.Cells, c)
	}
	return row
}

func (at *activity) chips() []chip {
	chips := slices.Clone(at.findings)
	for _, rule := range slices.Sorted(maps.Keys(at.wrong)) {
		i := slices.IndexFunc(chips, func(c chip) bool { return c.Text == rule })
		if i < 0 {
			i, chips = len(chips), append(chips, chip{Kind: "error", Text: rule})
		}
		chips[i].Count = thousands(at.wrong[rule])
	}
	if at.proxied > 0 {
		chips = append(chips, chip{Kind: "proxy", Text: "proxy", Count: thousands(at.proxied)})
	}
	if at.direct > 0 {
		chips = append(chips, chip{Kind: "direct", Text: "direct", Count: thousands(at.direct)})
	}
	return chips
}

// compare describes a change of settings, and lists them as a diff with the changes first.
func compare(before, now map[string]bool) (word string, changed bool, values []string) {
	var kept []string
	for _, value := range slices.Sorted(maps.Keys(before)) {
		if !now[value] {
			values = append(values, "- "+value)
		}
	}
	for _, value := range slices.Sorted(maps.Keys(now)) {
		if before[value] {
			kept = append(kept, "  "+value)
		} else {
			values = append(values, "+ "+value)
		}
	}
	switch changed = len(values) > 0; {
	case len(before) == 0 && len(now) == 0:
		return "", false, nil
	case len(before) == 0:
		word = "settings added"
	case len(now) == 0:
		word = "settings removed"
	case changed:
		word = "settings changed"
	default:
		word = "settings kept"
	}
	return word, changed, lines(strings.Join(append(values, kept...), "\n"), maxCellValues, brief.detailWidth)
}
