package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// hostile is what a lab could print to break out of each format.
const hostile = "</script></pre><img src=x onerror=alert(1)>]]>&\"'`*a*[l](x)|\x1b[2J\x00\u202e\r\n::error::no ##[group]%0A"

var started = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// sample is the evidence of a run, to be changed by a test and then saved.
type sample struct {
	scenario  scenario.Scenario
	run       evidence.Run
	flows     []evidence.Flow
	snapshots []evidence.Snapshot
	excerpts  []evidence.Excerpt
}

var (
	containerd = evidence.Actor{Exe: "/usr/bin/containerd", Unit: "containerd.service"}
	apt        = evidence.Actor{Exe: "/usr/lib/apt/methods/http", Role: "packages", Task: "Install packages"}
	curl       = evidence.Actor{Exe: "/usr/bin/curl", Role: "download", Task: "Fetch the tool"}
)

// cleanRun is a deploy and an upgrade that pass.
func cleanRun() *sample {
	s := &sample{
		scenario: scenario.Scenario{
			Name: "upgrade", Nodes: []scenario.Node{{Name: "cp1"}, {Name: "w1"}}, Internal: []string{"corp.test"},
			Steps: []scenario.Step{{Name: "deploy", Run: "true"}, {Name: "upgrade", Run: "true"}},
			Components: []scenario.Component{
				{Name: "runtime", Match: scenario.Match{Unit: "containerd.service"}, Proxy: scenario.Required},
				{Name: "packages", Match: scenario.Match{Exe: "/usr/lib/apt/*"}, Proxy: scenario.Allowed},
				{Name: "downloads", Match: scenario.Match{Exe: "curl"}, Proxy: scenario.Allowed},
				{Name: "control-plane", Match: scenario.Match{File: "/etc/kubernetes/manifests/*"}, Proxy: scenario.Forbidden},
			},
		},
		run: evidence.Run{
			Version: 1, Proxygate: "v1.0.0", Engine: "20.10", Started: started, Command: "proxygate run upgrade.yaml", Complete: true,
			Proxies: []evidence.Proxy{{Name: scenario.FirstProxy, URL: "http://proxy.lab.test:3128"}},
		},
	}
	for i, node := range s.scenario.Nodes {
		s.run.Nodes = append(s.run.Nodes, evidence.Node{Name: node.Name, Image: "debian12", Addresses: []netip.Addr{netip.AddrFrom4([4]byte{10, 77, 0, byte(11 + i)})}})
		s.snapshots = append(s.snapshots, evidence.Snapshot{Node: node.Name})
	}
	for i, step := range s.scenario.Steps {
		s.run.Steps = append(s.run.Steps, evidence.Step{
			Name: step.Name, Started: started, Seconds: 12.5, Proxy: scenario.FirstProxy, Outcome: evidence.Succeeded, Log: fmt.Sprintf("logs/0%d-%s.log", i+1, step.Name),
		})
		for _, node := range s.scenario.Nodes {
			s.flow(step.Name, node.Name, apt, evidence.Proxied, "apt.example.test:80")
			s.flow(step.Name, node.Name, containerd, evidence.Proxied, "registry.example.test:443")
			s.flow(step.Name, node.Name, curl, evidence.Direct, "cp1:6443")
			s.snapshots = append(s.snapshots, evidence.Snapshot{Step: step.Name, Node: node.Name, Holders: []evidence.Holder{
				holder(evidence.UnitFiles, "/etc/systemd/system/containerd.service.d/proxy.conf", containerd, `Environment="%s=%s"`),
			}})
		}
	}
	return s
}

// faultyRun has a bypass, an internal pull through the proxy, and a leak at the upgrade.
func faultyRun() *sample {
	s := cleanRun()
	s.flow("deploy", "cp1", curl, evidence.Direct, "dl.example.test:443")
	s.flow("deploy", "w1", curl, evidence.Direct, "dl.example.test:443")
	s.flow("upgrade", "w1", containerd, evidence.Proxied, "registry.corp.test:443")
	last := &s.snapshots[len(s.snapshots)-2]
	last.Holders = append(last.Holders, holder(evidence.Manifest, "/etc/kubernetes/manifests/kube-apiserver.yaml",
		evidence.Actor{Pod: "kube-system/kube-apiserver"}, "    - {name: %s, value: %s}"))
	return s
}

func holder(kind evidence.HolderKind, file string, actor evidence.Actor, format string) evidence.Holder {
	setting := func(line int, name string, meaning evidence.Meaning, value string) evidence.Setting {
		return evidence.Setting{Name: name, Meaning: meaning, Value: value, Place: evidence.Place{File: file, Line: line, Text: fmt.Sprintf(format, name, value)}}
	}
	return evidence.Holder{Kind: kind, File: file, Actor: actor, Client: "go", Settings: []evidence.Setting{
		setting(2, "HTTPS_PROXY", evidence.HTTPSProxy, "http://proxy.lab.test:3128"),
		setting(3, "NO_PROXY", evidence.NoProxy, "localhost,127.0.0.1,cp1,w1,10.77.0.11,10.77.0.12,corp.test"),
	}}
}

func (s *sample) flow(step, node string, actor evidence.Actor, route evidence.Route, target string) {
	f := evidence.Flow{Time: started.Add(time.Duration(len(s.flows)) * 70 * time.Millisecond), Step: step, Node: node, Actor: actor, Route: route, Target: target}
	if route == evidence.Proxied {
		f.Proxy, f.Method, f.Status, f.Sent, f.Received = "first", "CONNECT", 200, 512, 40960
	}
	s.flows = append(s.flows, f)
}

// judged saves the sample, judges it by the real rules and writes its reports.
func (s *sample) judged(t testing.TB) (*rundir.Saved, evidence.Report) {
	t.Helper()
	dir := t.TempDir()
	w, err := rundir.Create(dir, &s.scenario)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range s.flows {
		err = errors.Join(err, w.Flow(f))
	}
	for _, snapshot := range s.snapshots {
		err = errors.Join(err, w.Snapshot(snapshot))
	}
	if err := errors.Join(err, w.Save(s.run), w.Close()); err != nil {
		t.Fatal(err)
	}
	var lines bytes.Buffer
	for _, e := range s.excerpts {
		err = errors.Join(err, json.NewEncoder(&lines).Encode(e))
	}
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, rundir.Excerpts.Name), lines.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
	saved, err := rundir.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	r := rules.Judge(rules.Input{Scenario: saved.Scenario, Run: saved.Run, Flows: saved.Flows(), Snapshots: saved.Snapshots()})
	if err := Write(saved, r); err != nil {
		t.Fatal(err)
	}
	return saved, r
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// hostileReport has hostile in every text.
func hostileReport() evidence.Report {
	actor := evidence.Actor{Exe: hostile, Script: hostile, Unit: hostile, Pod: hostile, Task: hostile, Role: hostile}
	at := evidence.Source{Kind: hostile, Location: evidence.Location{File: hostile, Line: 1}, Name: hostile}
	f := evidence.Finding{
		Source: []evidence.Source{at, at},
		Rule:   hostile, Severity: scenario.Error, Message: hostile, Step: hostile, Node: hostile, Component: hostile, Actor: actor,
		Place: evidence.Place{File: hostile, Line: 1, Text: hostile + "\xff"}, Mark: [2]int{3, 9}, Detail: hostile, Hint: hostile, Reason: hostile,
		Flow: &evidence.Flow{Route: evidence.Proxied, Method: hostile, URL: hostile, Target: hostile, Actor: actor},
	}
	return evidence.Report{
		Version: 1, Scenario: hostile, Verdict: evidence.Fail, Findings: []evidence.Finding{f}, Accepted: []evidence.Finding{f},
		Gaps: []string{hostile}, Notes: []string{hostile}, Reproduce: hostile,
		Coverage: &evidence.Coverage{Sites: 1, Unreached: []evidence.Site{{Source: at, Why: hostile, Advice: hostile}}, Unread: []string{hostile}},
		Base:     &evidence.Comparison{Rev: hostile, Commit: hostile, Old: []evidence.Finding{f}, Fixed: []evidence.Finding{f}},
	}
}

// hostileRun has hostile in every text of the evidence, and a page of hostileReport.
func hostileRun(t testing.TB) *rundir.Saved {
	t.Helper()
	s, r := cleanRun(), hostileReport()
	s.scenario.Description, s.run.Engine, s.run.Nodes[0].Image = hostile, hostile, hostile
	s.run.Steps[1].Name, s.run.Steps[1].Log = hostile, "javascript:"+hostile
	s.flows, s.excerpts = nil, []evidence.Excerpt{{Source: r.Findings[0].Source[0], First: 1, Lines: []string{hostile}}}
	s.flow(hostile, hostile, r.Findings[0].Actor, evidence.Proxied, hostile)
	s.snapshots = []evidence.Snapshot{{Step: hostile, Node: "cp1", Holders: []evidence.Holder{
		{Kind: evidence.EnvFile, File: hostile, Settings: []evidence.Setting{{Name: hostile, Value: hostile}}},
	}}}
	saved, _ := s.judged(t)
	if err := Write(saved, r); err != nil {
		t.Fatal(err)
	}
	return saved
}
