// Package learn proposes a scenario's components, and a proxy's allow list, from what runs showed and from what is known of common software.
//
// A proposal must be safe to accept: a deployment's known faults still fail under it, and repairing them passes.
// So nothing is forbidden merely because it was not seen to fetch, and a runtime needs the proxy even if it pulled nothing.
package learn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Proposal is what a set of runs suggests.
type Proposal struct {
	entries []Entry
	// hosts has the outside targets, and who wanted each.
	hosts map[string]set
	// unnamed counts the proxied flows whose process was not named.
	unnamed int
}

// Entry is a proposed component with its reason.
type Entry struct {
	scenario.Component
	// Why is one line for a comment. It is empty if the reason is that of the entry before.
	Why string
}

// From reads runs. It fails if evidence cannot be read, since the host list would be short.
func From(runs ...*rundir.Saved) (*Proposal, error) {
	seen := newObservations()
	for _, run := range runs {
		if err := seen.read(run); err != nil {
			return nil, fmt.Errorf("%s: %w", run.Dir, err)
		}
	}
	return &Proposal{entries: seen.propose(), hosts: seen.hosts, unnamed: seen.unnamed}, nil
}

// Components lists the proposed components in the order in which they must be matched.
func (p *Proposal) Components() (components []scenario.Component) {
	for _, entry := range p.entries {
		components = append(components, entry.Component)
	}
	return components
}

// Hosts lists the outside targets as host:port, those that were dialled directly too: behind a real proxy, they need it.
func (p *Proposal) Hosts() []string { return slices.Sorted(maps.Keys(p.hosts)) }

// ComponentsYAML is a components list to paste into a scenario, with its reasons as comments.
func (p *Proposal) ComponentsYAML() string {
	out := comment("Proposed from what was seen, and from what is known of common software. Review every line.")
	if p.unnamed > 0 {
		out += comment(fmt.Sprintf("%d proxied flows came from processes that could not be named.", p.unnamed))
	}
	if len(p.entries) == 0 {
		return out + "components: []\n"
	}
	out += "components:\n"
	for _, entry := range p.entries {
		if entry.Why != "" {
			out += "  " + comment(entry.Why)
		}
		out += "  - " + entry.yaml() + "\n"
	}
	return out
}

// YAML is ComponentsYAML, followed by the host list as comments.
func (p *Proposal) YAML() string {
	var out strings.Builder
	out.WriteString(p.ComponentsYAML())
	if len(p.hosts) > 0 {
		out.WriteString("\n" + comment("Hosts for the proxy's administrator to allow:"))
	}
	for _, host := range p.Hosts() {
		out.WriteString(comment(fmt.Sprintf("  %-40s %s", host, p.hosts[host])))
	}
	return out.String()
}

// comment keeps text on one line, whatever a deployment has called its programs and tasks.
func comment(text string) string {
	quoted := strconv.Quote(text)
	return "# " + quoted[1:len(quoted)-1] + "\n"
}

func (e Entry) yaml() string {
	var fields []string
	m := e.Match
	for _, field := range [][2]string{{"unit", m.Unit}, {"pod", m.Pod}, {"role", m.Role}, {"task", m.Task}, {"exe", m.Exe}, {"file", m.File}, {"node", m.Node}} {
		if field[1] != "" {
			fields = append(fields, field[0]+": "+strconv.Quote(field[1]))
		}
	}
	text := fmt.Sprintf("{name: %s, match: {%s}, proxy: %s", strconv.Quote(e.Name), strings.Join(fields, ", "), e.Proxy)
	if e.Client != "" {
		text += ", client: " + e.Client
	}
	if e.Undecided {
		text += ", undecided: true"
	}
	return text + "}"
}

// set is a set of names. A nil one is empty.
type set map[string]bool

func (s *set) add(names ...string) {
	if *s == nil {
		*s = set{}
	}
	for _, name := range names {
		(*s)[name] = true
	}
}

func (s set) sorted() []string { return slices.Sorted(maps.Keys(s)) }

// String lists the first few names.
func (s set) String() string {
	const most = 4
	sorted := s.sorted()
	if len(sorted) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(sorted[:most-1], ", "), len(sorted)-most+1)
	}
	return strings.Join(sorted, ", ")
}

func compareMatches(a, b scenario.Match) int {
	return cmp.Or(cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.Pod, b.Pod), cmp.Compare(a.Role, b.Role), cmp.Compare(a.Task, b.Task), cmp.Compare(a.Exe, b.Exe))
}
