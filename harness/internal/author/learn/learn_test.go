package learn

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

const (
	proxyURL = "http://proxy.lab.test:3128"
	outside  = "dl.example.test:443"
	manifest = "/etc/kubernetes/manifests/api.yaml"
	defaults = "/etc/systemd/system.conf"
	// The arguments of deploy.service.
	withProxy = true
	noProxy   = false
)

// deploy is the evidence of one step on two nodes, for a test to fill in.
type deploy struct {
	nodes  []evidence.Snapshot
	flows  []evidence.Flow
	failed bool
}

func variables(file string) []evidence.Setting {
	return []evidence.Setting{
		{Name: "HTTPS_PROXY", Meaning: evidence.HTTPSProxy, Value: proxyURL, Place: evidence.Place{File: file}},
		{Name: "NO_PROXY", Meaning: evidence.NoProxy, Value: "n1,n2,10.77.0.0/24", Place: evidence.Place{File: file}},
	}
}

// service runs a service on the given nodes, or on both.
func (d *deploy) service(name string, proxy bool, only ...string) {
	actor := evidence.Actor{Unit: name + ".service", Exe: "/usr/bin/" + name, PID: 100 + len(name)}
	dropIn := "/etc/systemd/system/" + actor.Unit + ".d/proxy.conf"
	for i := range d.nodes {
		node := &d.nodes[i]
		if len(only) > 0 && !slices.Contains(only, node.Node) {
			continue
		}
		node.Services = append(node.Services, evidence.Service{Unit: actor.Unit, Exe: actor.Exe, PID: actor.PID, Invocation: "a"})
		if proxy {
			node.Holders = append(node.Holders,
				evidence.Holder{Kind: evidence.UnitFiles, File: dropIn, Actor: evidence.Actor{Unit: actor.Unit}, Settings: variables(dropIn)},
				evidence.Holder{Kind: evidence.Running, Actor: actor, Settings: variables("")})
		}
	}
}

func (d *deploy) file(kind evidence.HolderKind, name string, proxy bool) {
	node := &d.nodes[0]
	node.Inventory.Files = append(node.Inventory.Files, name)
	if proxy {
		node.Holders = append(node.Holders, evidence.Holder{Kind: kind, File: name, Settings: variables(name)})
	}
}

func (d *deploy) fetch(actor evidence.Actor, proxy bool) {
	flow := evidence.Flow{Step: "deploy", Node: "n1", Actor: actor, Route: evidence.Direct, Target: outside}
	if proxy {
		flow.Route, flow.Proxy, flow.Method, flow.Status = evidence.Proxied, "first", "CONNECT", 200
	}
	d.flows = append(d.flows, flow)
}

func module(role, task string) evidence.Actor {
	return evidence.Actor{Exe: "/usr/bin/python3.11", Role: role, Task: task}
}

func saved(t *testing.T, fill func(*deploy)) *rundir.Saved {
	t.Helper()
	sc := &scenario.Scenario{Name: "it", Steps: []scenario.Step{{Name: "deploy", Run: "true"}}}
	run := evidence.Run{
		Complete: true, Proxies: []evidence.Proxy{{Name: scenario.FirstProxy, URL: proxyURL}},
		Steps: []evidence.Step{{Name: "deploy", Outcome: evidence.Succeeded}},
	}
	d := &deploy{}
	for i, name := range []string{"n1", "n2"} {
		sc.Nodes = append(sc.Nodes, scenario.Node{Name: name})
		run.Nodes = append(run.Nodes, evidence.Node{Name: name, Addresses: []netip.Addr{netip.AddrFrom4([4]byte{10, 77, 0, byte(11 + i)})}})
		d.nodes = append(d.nodes, evidence.Snapshot{Step: "deploy", Node: name, Inventory: &evidence.Inventory{}})
	}
	if fill(d); d.failed {
		run.Steps[0].Outcome = evidence.Failed
	}
	dir := t.TempDir()
	w := check(rundir.Create(dir, sc))(t)
	for _, flow := range d.flows {
		check(0, w.Flow(flow))(t)
	}
	for _, snapshot := range d.nodes {
		check(0, w.Snapshot(snapshot))(t)
	}
	check(0, w.Save(run))(t)
	check(0, w.Close())(t)
	return check(rundir.Open(dir))(t)
}

func check[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// accepted is the policy of a user who pastes the proposal into a scenario.
func accepted(t *testing.T, runs ...*rundir.Saved) *scenario.Scenario {
	t.Helper()
	proposal := check(From(runs...))(t)
	text := "version: 1\nnodes: [{name: n1}, {name: n2}]\nsteps: [{name: deploy, run: 'true'}]\n" + proposal.YAML()
	policy := check(scenario.Parse([]byte(text), "it.yaml"))(t)
	if !slices.Equal(policy.Components, proposal.Components()) {
		t.Errorf("the text gives %+v, and the value is %+v", policy.Components, proposal.Components())
	}
	return policy
}

func TestABrokenDeployFailsUnderAProposalAndItsTwinPasses(t *testing.T) {
	for _, row := range []struct {
		name   string
		deploy func(d *deploy, correct bool)
		// needsCorrect marks a fault that only a correct run can teach.
		needsCorrect bool
	}{
		{name: "a runtime that pulled nothing has no proxy", deploy: func(d *deploy, correct bool) {
			d.service("docker", correct)
			d.service("containerd", noProxy)
		}},
		{name: "one node's runtime has none", deploy: func(d *deploy, correct bool) {
			d.service("crio", withProxy, "n1")
			d.service("crio", correct, "n2")
			d.fetch(evidence.Actor{Unit: "crio.service", Exe: "/usr/bin/crio"}, withProxy)
		}},
		{name: "containerd has none where no Docker is in front of it", deploy: func(d *deploy, correct bool) {
			d.service("docker", withProxy, "n1")
			d.service("containerd", noProxy, "n1")
			d.service("containerd", correct, "n2")
		}},
		{name: "the kubelet has the proxy", deploy: func(d *deploy, correct bool) { d.service("kubelet", !correct) }},
		{name: "a static pod has it", deploy: func(d *deploy, correct bool) { d.file(evidence.Manifest, manifest, !correct) }},
		{name: "a task goes past the proxy", deploy: func(d *deploy, correct bool) { d.fetch(module("tools", `Get "it": now #1`), correct) }},
		{name: "a step fails before a later task fetches", deploy: func(d *deploy, correct bool) {
			d.fetch(module("tools", "Get the key"), correct)
			if d.failed = !correct; correct {
				d.fetch(module("app", "Get the app"), withProxy)
			}
		}},
		{name: "an unknown service lacks the proxy that it later uses", needsCorrect: true, deploy: func(d *deploy, correct bool) {
			if d.service("agent", correct); correct {
				d.fetch(evidence.Actor{Unit: "agent.service", Exe: "/usr/bin/agent"}, withProxy)
			}
		}},
		{name: "an idle service loses its drop-in", needsCorrect: true, deploy: func(d *deploy, correct bool) { d.service("agent", correct) }},
		{name: "another module gets the proxy", needsCorrect: true, deploy: func(d *deploy, correct bool) {
			if d.fetch(module("tools", "Get the key"), withProxy); !correct {
				d.fetch(module("tools", "Report home"), withProxy)
			}
		}},
		{name: "every service gets the proxy", deploy: func(d *deploy, correct bool) {
			d.service("docker", withProxy)
			d.file(evidence.EnvFile, defaults, !correct)
		}},
	} {
		t.Run(row.name, func(t *testing.T) {
			runs := map[bool]*rundir.Saved{}
			for _, correct := range []bool{false, true} {
				runs[correct] = saved(t, func(d *deploy) { row.deploy(d, correct) })
			}
			for fromCorrect, source := range runs {
				policy := accepted(t, source)
				for correct, run := range runs {
					in := rules.Input{Flows: run.Flows(), Snapshots: run.Snapshots()}
					in.Scenario, in.Run = rules.WithPolicy(run.Scenario, run.Run, policy)
					want := map[bool]evidence.Verdict{true: evidence.Pass, false: evidence.Fail}[correct]
					if report := rules.Judge(in); report.Verdict != want && (correct || fromCorrect || !row.needsCorrect) {
						t.Errorf("learnt from the correct run: %t; judging the correct run: %t; got %+v under %+v", fromCorrect, correct, report, policy.Components)
					}
				}
			}
		})
	}
}

func TestAnUnknownServiceWithoutAWorkingProxyNeverPassesInSilence(t *testing.T) {
	correct := saved(t, func(d *deploy) { d.service("agent", withProxy) })
	for name, run := range map[string]*rundir.Saved{
		"it has none": saved(t, func(d *deploy) { d.service("agent", noProxy) }),
		"one node has none": saved(t, func(d *deploy) {
			d.service("agent", withProxy, "n1")
			d.service("agent", noProxy, "n2")
		}),
	} {
		policy := accepted(t, run)
		findings := func(run *rundir.Saved) (found []string) {
			in := rules.Input{Flows: run.Flows(), Snapshots: run.Snapshots(), Only: []string{"proxy-unconfigured"}}
			in.Scenario, in.Run = rules.WithPolicy(run.Scenario, run.Run, policy)
			for _, f := range rules.Judge(in).Findings {
				found = append(found, fmt.Sprint(f.Severity, " ", f.Unit, " ", f.Cause))
			}
			return found
		}
		if broken, repaired := findings(run), findings(correct); !slices.Equal(broken, []string{"warning agent.service undecided"}) || len(repaired) > 0 {
			t.Errorf("%s: got %v, and %v once it is repaired", name, broken, repaired)
		}
	}
}

func TestADefaultThatARuntimeLivesOnIsNotForbidden(t *testing.T) {
	run := saved(t, func(d *deploy) {
		d.service("agent", withProxy, "n1")
		d.service("docker", withProxy, "n1")
		d.nodes[0].Holders[2].Settings = variables(defaults)
		d.file(evidence.EnvFile, defaults, withProxy)
	})
	if policy := accepted(t, run).Components; slices.ContainsFunc(policy, func(c scenario.Component) bool { return c.Proxy == scenario.Forbidden }) {
		t.Errorf("got %+v", policy)
	}
}

func TestWhatIsProposed(t *testing.T) {
	run := saved(t, func(d *deploy) {
		d.service("docker", noProxy)
		d.service("containerd", noProxy)
		d.service("database", noProxy)
		d.service("systemd-hostnamed", noProxy)
		d.fetch(module("", "Get the key"), withProxy)
		d.fetch(module("docker", "Add the repository"), withProxy)
		d.fetch(evidence.Actor{Exe: "/usr/lib/apt/methods/https", Role: "docker", Task: "Install"}, withProxy)
		d.fetch(evidence.Actor{Exe: "/usr/bin/curl", Unit: "run-u12.service"}, noProxy)
		d.fetch(evidence.Actor{Exe: "/usr/bin/curl"}, withProxy)
		for i := range maxTasksOfRole + 1 {
			d.fetch(module("download", fmt.Sprint("Get part ", i)), withProxy)
		}
	})
	var got []string
	for _, c := range accepted(t, run).Components {
		m := c.Match
		got = append(got, strings.Join(strings.Fields(strings.Join([]string{m.Unit, m.Role, m.Task, m.Exe, m.File, m.Node, string(c.Proxy), c.Client}, " ")), " "))
	}
	if diff := cmp.Diff([]string{
		"containerd.service allowed", "database.service allowed", "docker.service configured go", "run-*.service allowed",
		"Get the key allowed", "docker Add the repository allowed", "download allowed", "/usr/lib/apt/methods/* allowed", "curl allowed",
	}, got); diff != "" {
		t.Error(diff)
	}

	other := saved(t, func(*deploy) {})
	if slices.ContainsFunc(accepted(t, run, other).Components, func(c scenario.Component) bool { return c.Proxy == scenario.Configured }) {
		t.Error("a runtime that one of the runs lacks is configured, so that run could not pass")
	}
}
