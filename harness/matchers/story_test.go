package matchers_test

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

const (
	proxyURL = "http://proxy.lab.test:3128"
	dropIn   = "/etc/systemd/system/runtime.service.d/proxy.conf"
	manifest = "/etc/kubernetes/manifests/api.yaml"
	exempt   = "localhost,n1,n2,10.77.0.0/24,corp.test"
)

var (
	runtimeUnit = evidence.Actor{Unit: "runtime.service", Exe: "/usr/bin/runtime", PID: 10}
	apiUnit     = evidence.Actor{Unit: "api.service", Exe: "/usr/bin/api", PID: 11}
	download    = evidence.Actor{Exe: "/usr/bin/curl", Task: "download : Fetch the tool", Role: "download"}
)

// story is evidence to be saved. It starts as a deploy and an upgrade that pass.
type story struct {
	sc    scenario.Scenario
	run   evidence.Run
	flows []evidence.Flow
	// after has the snapshots by "step/node".
	after map[string]*evidence.Snapshot
}

var moments = []string{"", "deploy", "upgrade"}

func newStory() *story {
	s := &story{after: map[string]*evidence.Snapshot{}}
	s.sc = scenario.Scenario{
		Name: "cluster", Nodes: []scenario.Node{{Name: "n1"}, {Name: "n2"}}, Internal: []string{"corp.test"},
		Steps: []scenario.Step{{Name: "deploy", Run: "true"}, {Name: "upgrade", Run: "true"}},
		Components: []scenario.Component{
			{Name: "runtime", Match: scenario.Match{Unit: "runtime.service"}, Proxy: scenario.Required},
			{Name: "api", Match: scenario.Match{Unit: "api.service"}, Proxy: scenario.Forbidden},
			{Name: "misspelt", Match: scenario.Match{Unit: "aip.service"}, Proxy: scenario.Forbidden},
			{Name: "manifests", Match: scenario.Match{File: "/etc/kubernetes/manifests/*"}, Proxy: scenario.Forbidden},
			{Name: "downloads", Match: scenario.Match{Exe: "curl"}, Proxy: scenario.Allowed},
		},
	}
	s.run = evidence.Run{
		Complete: true, Proxies: []evidence.Proxy{{Name: scenario.FirstProxy, URL: proxyURL}},
		Nodes: []evidence.Node{
			{Name: "n1", Addresses: []netip.Addr{netip.MustParseAddr("10.77.0.11")}},
			{Name: "n2", Addresses: []netip.Addr{netip.MustParseAddr("10.77.0.12")}},
			{Name: "controller", Controller: true},
		},
		Steps: []evidence.Step{{Name: "deploy", Outcome: evidence.Succeeded}, {Name: "upgrade", Outcome: evidence.Succeeded}},
	}
	for _, node := range []string{"n1", "n2"} {
		for _, step := range moments {
			s.after[step+"/"+node] = &evidence.Snapshot{Step: step, Node: node}
		}
		for _, step := range moments[1:] {
			for _, actor := range []evidence.Actor{runtimeUnit, apiUnit} {
				snapshot := s.after[step+"/"+node]
				snapshot.Services = append(snapshot.Services, evidence.Service{Unit: actor.Unit, Exe: actor.Exe, PID: actor.PID, Invocation: "1"})
			}
			s.configure(step+"/"+node, "go", exempt, exempt)
		}
	}
	s.flow("deploy", runtimeUnit, evidence.Proxied, "registry.example.test:443")
	s.flow("deploy", runtimeUnit, evidence.Proxied, "registry.example.test:443")
	s.flow("deploy", runtimeUnit, evidence.Direct, "registry.corp.test:443").Address = "198.18.0.1:443"
	s.flow("deploy", apiUnit, evidence.Direct, "n2:2380")
	s.flow("upgrade", download, evidence.Proxied, "dl.example.test:443")
	return s
}

func (s *story) flow(step string, actor evidence.Actor, route evidence.Route, target string) *evidence.Flow {
	s.flows = append(s.flows, evidence.Flow{Step: step, Node: "n1", Actor: actor, Route: route, Target: target})
	return &s.flows[len(s.flows)-1]
}

func variables(file, noProxy string) []evidence.Setting {
	sets := []evidence.Setting{
		{Name: "https_proxy", Meaning: evidence.HTTPSProxy, Value: proxyURL},
		{Name: "no_proxy", Meaning: evidence.NoProxy, Value: noProxy},
	}
	for i := range sets {
		if file != "" {
			sets[i].Place = evidence.Place{File: file, Line: i + 2, Text: "Environment=" + sets[i].Name + "=" + sets[i].Value}
		}
	}
	return sets
}

// configure gives the runtime one no_proxy in its files, and one in its process.
func (s *story) configure(at, client, inFiles, inProcess string) {
	unit := evidence.Actor{Unit: runtimeUnit.Unit}
	s.after[at].Holders = []evidence.Holder{
		{Kind: evidence.UnitFiles, File: dropIn, Actor: unit, Client: client, Settings: variables(dropIn, inFiles)},
		{Kind: evidence.UnitLoaded, File: dropIn, Actor: unit, Client: client, Settings: variables(dropIn, inFiles)},
		{Kind: evidence.Running, Actor: runtimeUnit, Client: client, Settings: variables("", inProcess)},
	}
}

func (s *story) hold(at string, holder evidence.Holder) {
	s.after[at].Holders = append(s.after[at].Holders, holder)
}

func (s *story) save(t *testing.T) *harness.Result {
	t.Helper()
	dir := t.TempDir()
	w, err := rundir.Create(dir, &s.sc)
	if err != nil {
		t.Fatal(err)
	}
	for _, flow := range s.flows {
		err = errors.Join(err, w.Flow(flow))
	}
	for _, step := range moments {
		for _, node := range s.sc.Nodes {
			if snapshot := s.after[step+"/"+node.Name]; snapshot != nil {
				err = errors.Join(err, w.Snapshot(*snapshot))
			}
		}
	}
	if err := errors.Join(err, w.Save(s.run), w.Close()); err != nil {
		t.Fatal(err)
	}
	result, err := harness.Check(dir, nil)
	if result == nil {
		t.Fatal(err)
	}
	return result
}

func told(t *testing.T, twist func(*story)) *harness.Result {
	t.Helper()
	s := newStory()
	twist(s)
	return s.save(t)
}

func asIs(*story) {}

func bypassing(s *story) { s.flow("upgrade", download, evidence.Direct, "charts.example.test:443") }

func leaking(s *story) {
	s.hold("upgrade/n2", evidence.Holder{Kind: evidence.Manifest, File: manifest, Name: "api", Settings: variables(manifest, exempt)})
}

func malformed(s *story) { s.configure("upgrade/n2", "go", "['n1', 'n2']", "['n1', 'n2']") }

func failing(s *story) {
	s.run.Steps[1].Outcome, s.run.Steps[1].Failures = evidence.Failed, []evidence.Failure{{Node: "n1", Reason: "exit status 7", Output: "no route"}}
}
