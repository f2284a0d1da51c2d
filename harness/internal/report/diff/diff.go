// Package diff shows whose route or settings differ between two saved runs.
package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/rundir"
)

// Diff is what differs between a run A and a run B, as lines of text.
type Diff struct {
	// Run has the differences in steps and nodes. What only one run has is not compared further.
	Run, Routes, Settings []string
}

// Empty reports whether nothing differs.
func (d Diff) Empty() bool { return len(d.Run)+len(d.Routes)+len(d.Settings) == 0 }

// Lines is the whole diff under headings.
func (d Diff) Lines() []string {
	var lines []string
	for i, section := range [][]string{d.Run, d.Routes, d.Settings} {
		if len(section) > 0 {
			lines = append(lines, []string{"Run", "Routes", "Settings"}[i])
		}
		for _, line := range section {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

type (
	path     struct{ step, who, target string }
	location struct{ step, node, owner string }
	set      = map[string]bool
)

// side is what a comparison needs of one run.
type side struct {
	steps    []string
	outcomes map[string]evidence.Outcome
	nodes    []string
	zone     *zone.Zone
	routes   map[path]set
	settings map[location]set
}

// Compare pairs the steps and nodes of two runs by name. It fails if evidence is missing, which would read as a change.
func Compare(a, b *rundir.Saved) (Diff, error) {
	old, err := load(a)
	if err != nil {
		return Diff{}, fmt.Errorf("%s: %w", a.Dir, err)
	}
	current, err := load(b)
	if err != nil {
		return Diff{}, fmt.Errorf("%s: %w", b.Dir, err)
	}
	d := Diff{Run: slices.Concat(
		onlyIn("A", "step", old.steps, current.steps), onlyIn("B", "step", current.steps, old.steps),
		onlyIn("A", "node", old.nodes, current.nodes), onlyIn("B", "node", current.nodes, old.nodes),
	)}
	var shared []string
	for _, step := range current.steps {
		was, ok := old.outcomes[step]
		if ok {
			shared = append(shared, step)
		}
		if is := current.outcomes[step]; ok && was != is {
			d.Run = append(d.Run, fmt.Sprintf("step %s: %s -> %s", step, was, is))
		}
	}
	d.Routes, d.Settings = routeChanges(old, current, shared), settingChanges(old, current, shared)
	return d, nil
}

func onlyIn(run, noun string, own, other []string) []string {
	var lines []string
	for _, name := range own {
		if !slices.Contains(other, name) {
			lines = append(lines, fmt.Sprintf("%s %s: only in %s", noun, name, run))
		}
	}
	return lines
}

func load(saved *rundir.Saved) (*side, error) {
	s := &side{
		outcomes: map[string]evidence.Outcome{}, zone: zone.Of(saved.Scenario, saved.Run),
		routes: map[path]set{}, settings: map[location]set{},
	}
	for _, step := range saved.Run.Steps {
		s.steps, s.outcomes[step.Name] = include(s.steps, step.Name), step.Outcome
	}
	for _, node := range saved.Run.Nodes {
		s.nodes = append(s.nodes, node.Name)
	}
	flows, snapshots := 0, 0
	for flow, err := range saved.Flows() {
		if err != nil {
			return nil, err
		}
		flows++
		route := string(flow.Route)
		if flow.Proxy == "second" {
			route = "second proxy"
		}
		put(s.routes, path{flow.Step, component.Name(flow.Actor), flow.Target}, route)
	}
	for snapshot, err := range saved.Snapshots() {
		if err != nil {
			return nil, err
		}
		snapshots++
		s.addSettings(snapshot)
	}
	if flows < saved.Run.Flows || snapshots < saved.Run.Snapshots {
		return nil, fmt.Errorf("%w: it has lost flows or snapshots", rundir.ErrDamaged)
	}
	return s, nil
}

// addSettings groups settings under their file or, if they have none, their
// program. A service that has just what its files say is not listed again.
func (s *side) addSettings(snapshot evidence.Snapshot) {
	type variable struct{ unit, name, value string }
	inFiles := map[variable]bool{}
	for _, h := range snapshot.Holders {
		for _, setting := range h.Settings {
			if h.Kind == evidence.UnitFiles && setting.IsRead() {
				inFiles[variable{h.Unit, setting.Name, setting.Value}] = true
			}
		}
	}
	for _, h := range snapshot.Holders {
		process := h.Kind == evidence.Running || h.Kind == evidence.Seen
		for _, setting := range h.Settings {
			if setting.Value == "" || setting.Overridden || h.Kind == evidence.UnitLoaded || process && inFiles[variable{h.Unit, setting.Name, setting.Value}] {
				continue
			}
			owner := cmp.Or(setting.File, h.File, h.Unit, strings.TrimSpace(string(h.Kind)+" "+h.Name))
			if process {
				owner = "the environment of " + component.Name(h.Actor)
			}
			line := setting.Name + "=" + setting.Value
			if h.Name != "" && (h.Kind == evidence.Manifest || h.Kind == evidence.Config) {
				line = "[" + h.Name + "] " + line
			}
			if setting.Rejected != "" {
				line += " (ignored)"
			}
			put(s.settings, location{snapshot.Step, snapshot.Node, owner}, line)
		}
	}
}

func routeChanges(a, b *side, steps []string) []string {
	describe := func(routes set) string {
		return cmp.Or(strings.Join(slices.Sorted(maps.Keys(routes)), " and "), "not seen")
	}
	paths := keysOf(a.routes, b.routes)
	slices.SortFunc(paths, func(x, y path) int {
		return cmp.Or(cmp.Compare(slices.Index(steps, x.step), slices.Index(steps, y.step)), cmp.Compare(x.who, y.who), cmp.Compare(x.target, y.target))
	})
	var lines []string
	for _, p := range paths {
		was, is := describe(a.routes[p]), describe(b.routes[p])
		// Direct traffic inside the lab comes and goes with timing, and says nothing of the proxy.
		chatter := b.zone.Internal(p.target) && !strings.Contains(was+is, "proxy")
		if was != is && !chatter && slices.Contains(steps, p.step) {
			lines = append(lines, fmt.Sprintf("%s: %s to %s: %s -> %s", p.step, p.who, cmp.Or(p.target, "no target"), was, is))
		}
	}
	return lines
}

// settingChanges shows each change once, with all the steps and nodes that have it.
func settingChanges(a, b *side, steps []string) []string {
	type change struct {
		owner        string
		lines        []string
		steps, nodes []string
	}
	locations := keysOf(a.settings, b.settings)
	slices.SortFunc(locations, func(x, y location) int {
		return cmp.Or(cmp.Compare(slices.Index(steps, x.step), slices.Index(steps, y.step)), cmp.Compare(x.owner, y.owner),
			cmp.Compare(slices.Index(b.nodes, x.node), slices.Index(b.nodes, y.node)))
	})
	var changes []*change
	byText := map[string]*change{}
	for _, at := range locations {
		lines := slices.Concat(surplus("  - ", a.settings[at], b.settings[at]), surplus("  + ", b.settings[at], a.settings[at]))
		if len(lines) == 0 || !slices.Contains(steps, at.step) || !slices.Contains(a.nodes, at.node) || !slices.Contains(b.nodes, at.node) {
			continue
		}
		text := at.owner + "\n" + strings.Join(lines, "\n")
		if byText[text] == nil {
			byText[text] = &change{owner: at.owner, lines: lines}
			changes = append(changes, byText[text])
		}
		c := byText[text]
		c.steps, c.nodes = include(c.steps, at.step), include(c.nodes, at.node)
	}
	var lines []string
	for _, c := range changes {
		lines = append(lines, fmt.Sprintf("%s: %s, on %s", strings.Join(c.steps, ", "), c.owner, strings.Join(c.nodes, ", ")))
		lines = append(lines, c.lines...)
	}
	return lines
}

func surplus(prefix string, own, other set) []string {
	var lines []string
	for _, line := range slices.Sorted(maps.Keys(own)) {
		if !other[line] {
			lines = append(lines, prefix+line)
		}
	}
	return lines
}

func put[K comparable](sets map[K]set, key K, item string) {
	if sets[key] == nil {
		sets[key] = set{}
	}
	sets[key][item] = true
}

func keysOf[K comparable](a, b map[K]set) []K {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.Collect(maps.Keys(both))
}

func include(items []string, item string) []string {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}
