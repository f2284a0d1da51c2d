// Package learn proposes a scenario's components, and a proxy's allow list, from what runs showed.
package learn

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Proposal is what a set of runs suggests. It describes what happened, which is not always what should.
type Proposal struct {
	runs  int
	users map[scenario.Match]*user
	// hosts has the outside targets, and who wanted each.
	hosts map[string]map[string]bool
	// unknown counts the proxied flows whose process was not named.
	unknown int
}

// user is something that may use the proxy: a service, a pod's program, or a program that a step starts.
type user struct {
	match scenario.Match
	// proxiedIn has the runs in which it used the proxy.
	proxiedIn map[int]bool
	// The targets that it fetched through the proxy, sent there wrongly, and dialled directly.
	outside, internal, bypassed map[string]bool
	hasSettings                 bool
}

// From reads runs. It fails if evidence cannot be read, since the host list would be short.
func From(runs ...*rundir.Saved) (*Proposal, error) {
	p := &Proposal{runs: len(runs), users: map[scenario.Match]*user{}, hosts: map[string]map[string]bool{}}
	for i, run := range runs {
		if err := cmp.Or(p.readFlows(i, run), p.readServices(run)); err != nil {
			return nil, fmt.Errorf("%s: %w", run.Dir, err)
		}
	}
	return p, nil
}

func (p *Proposal) user(actor evidence.Actor) *user {
	match := scenario.Match{Exe: component.Program(actor.Exe)}
	switch {
	case actor.Pod != "":
		// The rest of a pod's name changes from run to run.
		match.Pod = path.Dir(actor.Pod) + "/*"
	case actor.Unit != "":
		match = scenario.Match{Unit: actor.Unit}
	case actor.Script != "":
		match.Exe = path.Base(actor.Script)
	}
	if p.users[match] == nil {
		p.users[match] = &user{match: match, proxiedIn: map[int]bool{}, outside: map[string]bool{}, internal: map[string]bool{}, bypassed: map[string]bool{}}
	}
	return p.users[match]
}

func (p *Proposal) readFlows(index int, run *rundir.Saved) error {
	inside, count := zone.Of(run.Scenario, run.Run), 0
	for flow, err := range run.Flows() {
		if err != nil {
			return err
		}
		count++
		internal, proxied := inside.Inside(&flow), flow.Route == evidence.Proxied
		if !proxied && (internal || flow.Protocol != "") {
			continue
		}
		if !internal && flow.Target != "" && flow.Problem != evidence.OriginForm {
			if p.hosts[flow.Target] == nil {
				p.hosts[flow.Target] = map[string]bool{}
			}
			actor := flow.Actor
			actor.Task = ""
			p.hosts[flow.Target][component.Name(actor)] = true
		}
		if flow.Exe == "" {
			if proxied {
				p.unknown++
			}
			continue
		}
		u := p.user(flow.Actor)
		switch {
		case !proxied:
			u.bypassed[flow.Target] = true
		case internal:
			u.proxiedIn[index], u.internal[flow.Target] = true, true
		default:
			u.proxiedIn[index], u.outside[cmp.Or(flow.Target, "no target")] = true, true
		}
	}
	if count < run.Run.Flows {
		return fmt.Errorf("%w: it has lost flows", rundir.ErrDamaged)
	}
	return nil
}

// readServices adds the services that the steps started or gave settings.
func (p *Proposal) readServices(run *rundir.Saved) error {
	atBoot, later := map[string]bool{}, map[string]bool{}
	for snapshot, err := range run.Snapshots() {
		if err != nil {
			return err
		}
		for _, service := range snapshot.Services {
			if snapshot.Step == "" {
				atBoot[service.Unit] = true
			} else {
				later[service.Unit] = true
			}
		}
		for _, h := range snapshot.Holders {
			if h.Unit != "" && h.Pod == "" && slices.ContainsFunc(h.Settings, func(s evidence.Setting) bool { return s.Value != "" }) {
				p.user(h.Actor).hasSettings = true
			}
		}
	}
	for unit := range later {
		if !atBoot[unit] && !strings.HasPrefix(unit, "systemd-") && !strings.HasPrefix(unit, "user@") {
			p.user(evidence.Actor{Unit: unit})
		}
	}
	return nil
}

// Hosts lists the outside targets as host:port, those that were dialled directly too: behind a real proxy, they need it.
func (p *Proposal) Hosts() []string { return slices.Sorted(maps.Keys(p.hosts)) }

// YAML is a components list to paste into a scenario, with the evidence for each entry, and the list of hosts, as comments.
func (p *Proposal) YAML() string {
	var out strings.Builder
	comment := func(indent, text string) {
		quoted := strconv.Quote(text)
		fmt.Fprintf(&out, "%s# %s\n", indent, quoted[1:len(quoted)-1])
	}
	comment("", "Proposed from what was seen, which may not be what should happen. Review every line.")
	if p.unknown > 0 {
		comment("", fmt.Sprintf("%d proxied flows came from processes that could not be named.", p.unknown))
	}
	// Services and pods come before programs, since the first match wins.
	users := slices.SortedFunc(maps.Values(p.users), func(a, b *user) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.match.Unit, b.match.Unit), cmp.Compare(a.match.Pod, b.match.Pod), cmp.Compare(a.match.Exe, b.match.Exe))
	})
	if len(users) == 0 {
		out.WriteString("components: []\n")
	} else {
		out.WriteString("components:\n")
	}
	for _, u := range users {
		use, grounds := u.use(p.runs)
		comment("  ", grounds)
		fmt.Fprintf(&out, "  - {name: %s, match: {%s}, proxy: %s}\n", strconv.Quote(u.name()), u.matchYAML(), use)
	}
	if len(p.hosts) > 0 {
		out.WriteString("\n")
		comment("", "Hosts for the proxy's administrator to allow:")
	}
	for _, host := range p.Hosts() {
		comment("", fmt.Sprintf("  %-40s %s", host, some(p.hosts[host])))
	}
	return out.String()
}

func (u *user) rank() int {
	return slices.IndexFunc([]string{u.match.Unit, u.match.Pod, u.match.Exe}, func(field string) bool { return field != "" })
}

func (u *user) name() string {
	if u.match.Pod != "" {
		return path.Dir(u.match.Pod) + "-" + u.match.Exe
	}
	name := strings.TrimSuffix(cmp.Or(u.match.Unit, u.match.Exe), ".service")
	if module, ok := strings.CutPrefix(name, "AnsiballZ_"); ok {
		return "ansible-" + strings.TrimSuffix(module, ".py")
	}
	if u.match.Unit == "" {
		// A name of its own keeps it from satisfying a required service of the same name.
		return name + "-command"
	}
	return name
}

func (u *user) matchYAML() string {
	var fields []string
	for _, field := range [][2]string{{"unit", u.match.Unit}, {"pod", u.match.Pod}, {"exe", u.match.Exe}} {
		if field[1] != "" {
			fields = append(fields, field[0]+": "+strconv.Quote(field[1]))
		}
	}
	return strings.Join(fields, ", ")
}

// use proposes required only for a service that fetched through the proxy in every run.
func (u *user) use(runs int) (use scenario.Use, grounds string) {
	var facts []string
	for i, targets := range []map[string]bool{u.outside, u.internal, u.bypassed} {
		if len(targets) > 0 {
			facts = append(facts, []string{"Used the proxy for ", "FAULT: sent the proxy the internal ", "FAULT: bypassed the proxy for "}[i]+some(targets)+".")
		}
	}
	switch {
	case u.match.Unit != "" && len(u.outside) > 0 && len(u.proxiedIn) == runs:
		return scenario.Required, strings.Join(facts, " ")
	case len(facts) > 0:
		return scenario.Allowed, strings.Join(facts, " ")
	case u.hasSettings:
		return scenario.Allowed, "Has proxy settings but never used the proxy. If it has no need to, that is a leak: make it forbidden."
	}
	return scenario.Forbidden, "Ran with no proxy settings and reached nothing outside."
}

func some(items map[string]bool) string {
	const most = 4
	sorted := slices.Sorted(maps.Keys(items))
	if len(sorted) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(sorted[:most-1], ", "), len(sorted)-most+1)
	}
	return strings.Join(sorted, ", ")
}
