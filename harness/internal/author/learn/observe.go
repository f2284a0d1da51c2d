package learn

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/known"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// observations is what the runs showed. It holds no opinion.
type observations struct {
	runs  int
	users map[scenario.Match]*user
	hosts map[string]set
	// unnamed counts the proxied flows whose process was not named.
	unnamed int
	// files has the files that were read for settings, and filesWithProxy those that had one.
	files, filesWithProxy set
	// noInventory is set if a run did not record the files that it found clean, and cutShort if one did not get through its steps.
	noInventory, cutShort bool
}

// user is a service, a pod's program, an Ansible task, a package manager or a program that steps start.
type user struct {
	match scenario.Match
	// software is the zero value if it is not known.
	software known.Software
	// proxiedIn has the folders of the runs in which it used the proxy, and runningIn those in which it was running after a step.
	proxiedIn, runningIn set
	// The targets that it fetched through the proxy, sent there wrongly, and dialled past it.
	outside, internal, bypassed set

	// The rest is for services. ownProxy marks one whose own files give it a proxy, and anyProxy one that has a setting from anywhere.
	ownProxy, anyProxy bool
	// unconfigured marks one that would get a finding under proxy: configured.
	unconfigured bool
	// deployed marks one that the nodes' images did not start.
	deployed bool
	// behind has the nodes on which another service pulls images in its place, and nodes all on which it ran.
	behind, nodes set
}

func newObservations() *observations {
	return &observations{users: map[scenario.Match]*user{}, hosts: map[string]set{}}
}

func (o *observations) read(run *rundir.Saved) error {
	o.runs++
	o.cutShort = o.cutShort || run.CutShort()
	if err := cmp.Or(o.readFlows(run), o.readSnapshots(run)); err != nil {
		return err
	}
	o.tryConfigured(run)
	return nil
}

func (o *observations) user(match scenario.Match, software known.Software) *user {
	if o.users[match] == nil {
		o.users[match] = &user{match: match, software: software}
	}
	return o.users[match]
}

// transientUnit matches the names that systemd-run makes up.
var transientUnit = regexp.MustCompile(`^run-[rup][0-9a-f][0-9a-fi-]*\.service$`)

func (o *observations) service(unit string) *user {
	return o.user(scenario.Match{Unit: transientUnit.ReplaceAllString(unit, "run-*.service")}, known.OfUnit(unit))
}

// packageManager returns nil if an actor's program is not that of a package manager.
func (o *observations) packageManager(actor evidence.Actor) *user {
	software := known.OfProgram(cmp.Or(actor.Script, actor.Exe))
	if software.Kind != known.PackageManager {
		return nil
	}
	at := slices.IndexFunc(software.Programs, func(pattern string) bool {
		return component.Of([]scenario.Component{{Match: scenario.Match{Exe: pattern}}}, "", actor, nil) != nil
	})
	return o.user(scenario.Match{Exe: software.Programs[at]}, software)
}

// userOf names a flow's process by the narrowest thing that is the same in every run.
func (o *observations) userOf(actor evidence.Actor) *user {
	if actor.Pod != "" {
		// The rest of a pod's name changes from run to run.
		return o.user(scenario.Match{Pod: path.Dir(actor.Pod) + "/*", Exe: component.Program(actor.Exe)}, known.Software{})
	}
	if manager := o.packageManager(actor); manager != nil {
		return manager
	}
	switch {
	case actor.Unit != "":
		return o.service(actor.Unit)
	case actor.Task != "":
		return o.user(scenario.Match{Role: actor.Role, Task: actor.Task}, known.Software{})
	}
	return o.user(scenario.Match{Exe: component.Program(cmp.Or(actor.Script, actor.Exe))}, known.Software{})
}

func (o *observations) readFlows(run *rundir.Saved) error {
	inside, count := zone.Of(run.Scenario, run.Run), 0
	for flow, err := range run.Flows() {
		if err != nil {
			return err
		}
		count++
		o.readFlow(run.Dir, &flow, inside.Inside(&flow))
	}
	if count < run.Run.Flows {
		return fmt.Errorf("%w: it has lost flows", rundir.ErrDamaged)
	}
	// A program that found no address for an outside host will use the proxy once it is given one.
	for _, lookup := range run.Run.FailedLookups {
		if lookup.Exe != "" && lookup.Target != "" && !inside.Inside(&lookup) {
			o.userOf(lookup.Actor)
		}
	}
	return nil
}

func (o *observations) readFlow(run string, flow *evidence.Flow, internal bool) {
	proxied := flow.Route == evidence.Proxied
	if !proxied && (internal || flow.Protocol != "") {
		return
	}
	if !internal && flow.Target != "" && flow.Problem != evidence.OriginForm {
		actor, wanted := flow.Actor, o.hosts[flow.Target]
		actor.Task = ""
		wanted.add(component.Name(actor))
		o.hosts[flow.Target] = wanted
	}
	if flow.Exe == "" {
		if proxied {
			o.unnamed++
		}
		return
	}
	switch u := o.userOf(flow.Actor); {
	case !proxied:
		u.bypassed.add(flow.Target)
	case internal:
		u.internal.add(flow.Target)
	default:
		u.proxiedIn.add(run)
		u.outside.add(cmp.Or(flow.Target, "no target"))
	}
}

func (o *observations) readSnapshots(run *rundir.Saved) error {
	var snapshots []evidence.Snapshot
	for snapshot, err := range run.Snapshots() {
		if err != nil {
			return err
		}
		snapshots = append(snapshots, snapshot)
	}
	var atBoot set
	hasInventory := false
	// The states at boot come first.
	for _, state := range holders.Read(nil, run.Run, snapshots) {
		hasInventory = hasInventory || state.Inventory != nil
		for _, service := range state.Services {
			if state.Step == "" {
				atBoot.add(service.Unit)
				continue
			}
			u := o.service(service.Unit)
			u.runningIn.add(run.Dir)
			u.nodes.add(state.Node)
			u.deployed = u.deployed || !atBoot[service.Unit]
			if slices.ContainsFunc(u.software.Behind, func(front string) bool { return state.UnitNamed(front).Service != nil }) {
				u.behind.add(state.Node)
			}
		}
		if state.Step != "" {
			o.readState(state)
		}
	}
	o.noInventory = o.noInventory || !hasInventory
	return nil
}

func (o *observations) readState(state *holders.State) {
	if state.Inventory != nil {
		o.files.add(state.Inventory.Files...)
		for _, unit := range state.Inventory.Units {
			if known.OfUnit(unit).Kind == known.ControlPlane {
				o.service(unit)
			}
		}
	}
	for _, h := range state.All {
		set := h.FirstProxy()
		if set == nil {
			continue
		}
		file := h.PlaceOf(set).File
		o.files.add(file)
		o.filesWithProxy.add(file)
		if manager := known.Named(h.Exe); h.Kind == evidence.Config && manager.Kind == known.PackageManager {
			o.user(scenario.Match{Exe: manager.Programs[0]}, manager)
		}
		if h.Unit != "" && h.Pod == "" && !h.UnitMissing {
			u := o.service(h.Unit)
			u.anyProxy = true
			u.ownProxy = u.ownProxy || h.Kind == evidence.UnitFiles && file != "" && !holders.ConfiguresSystemd(file)
		}
	}
}

// tryConfigured asks the rules which of a run's services would fail it under proxy: configured.
func (o *observations) tryConfigured(run *rundir.Saved) {
	sc := *run.Scenario
	sc.Components, sc.Rules = nil, nil
	for match, u := range o.users {
		if match.Unit != "" && u.runningIn[run.Dir] {
			sc.Components = append(sc.Components, scenario.Component{Name: match.Unit, Match: match, Proxy: scenario.Configured})
		}
	}
	in := rules.Input{Scenario: &sc, Run: run.Run, Snapshots: run.Snapshots(), Only: []string{rulebook.ProxyUnconfigured}}
	in.Run.Flows, in.Run.Tasks, in.Run.Analyses, in.Run.Base = 0, 0, 0, nil
	for _, f := range rules.Judge(in).Findings {
		if f.Severity == scenario.Error {
			o.service(f.Identity.Unit).unconfigured = true
		}
	}
}
