package rules

import (
	"fmt"
	"iter"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

const (
	proxyURL = "http://proxy.lab.test:3128"
	complete = "localhost,n1,n2,10.77.0.11,10.77.0.12,corp.test"
	dropIn   = "/etc/systemd/system/containerd.service.d/proxy.conf"
	manifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"
	outside  = "dl.example.test:443"
)

var (
	containerd = evidence.Actor{Exe: "/usr/bin/containerd", Unit: "containerd.service", PID: 40}
	curl       = evidence.Actor{Exe: "/usr/bin/curl", PID: 77}
	getURL     = evidence.Actor{
		Exe: "/usr/bin/python3.11", Script: "/root/.ansible/tmp/ansible-tmp-17.5-9/AnsiballZ_get_url.py", PID: 78, Task: "Download item", Role: "download",
	}
	sound = []string{"HTTP_PROXY=" + proxyURL, "HTTPS_PROXY=" + proxyURL, "NO_PROXY=" + complete}
)

// story builds the evidence of a run that passes, on two nodes and in two steps, for a test to change.
type story struct {
	Input
	flows     []evidence.Flow
	snapshots []*evidence.Snapshot
}

func newStory() *story {
	addr := func(text string) []netip.Addr { return []netip.Addr{netip.MustParseAddr(text)} }
	s := &story{Input: Input{
		Scenario: &scenario.Scenario{
			Version: 1, Name: "story", Nodes: []scenario.Node{{Name: "n1"}, {Name: "n2"}}, Internal: []string{"corp.test"},
			Steps: []scenario.Step{{Name: "deploy", Run: "true"}, {Name: "upgrade", Run: "true"}},
		},
		Run: evidence.Run{
			Version: 1, Complete: true,
			Nodes: []evidence.Node{
				{Name: "n1", Addresses: addr("10.77.0.11")}, {Name: "n2", Addresses: addr("10.77.0.12")},
				{Name: "controller", Addresses: addr("10.77.0.5"), Controller: true},
			},
			Proxies: []evidence.Proxy{
				{Name: "first", URL: proxyURL, Addresses: addr("10.77.0.2")},
				{Name: "second", URL: "http://proxy2.lab.test:3128", Addresses: addr("10.77.0.3")},
			},
			Steps: []evidence.Step{
				{Name: "deploy", Proxy: "first", Outcome: evidence.Succeeded}, {Name: "upgrade", Proxy: "first", Outcome: evidence.Succeeded},
			},
		},
	}}
	for _, step := range []string{"", "deploy", "upgrade"} {
		for _, node := range []string{"n1", "n2"} {
			s.snapshots = append(s.snapshots, &evidence.Snapshot{Step: step, Node: node, Listening: []int{22}})
		}
	}
	return s
}

// at selects snapshots: "deploy", "deploy/n1", "/n2" for every step, "boot", or "" for all but boot.
func (s *story) at(where string) []*evidence.Snapshot {
	step, node, _ := strings.Cut(where, "/")
	return slices.DeleteFunc(slices.Clone(s.snapshots), func(snapshot *evidence.Snapshot) bool {
		sameStep := snapshot.Step == step && step != "" || step == "" && snapshot.Step != "" || step == "boot" && snapshot.Step == ""
		return !sameStep || node != "" && snapshot.Node != node
	})
}

func (s *story) hold(where string, holders ...evidence.Holder) {
	for _, snapshot := range s.at(where) {
		snapshot.Holders = append(snapshot.Holders, holders...)
	}
}

// vars makes settings from NAME=value pairs, as lines of a file if one is named.
func vars(file string, pairs ...string) []evidence.Setting {
	var settings []evidence.Setting
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		set := evidence.Setting{Name: name, Value: value, Meaning: evidence.Meaning(strings.TrimSuffix(strings.ToLower(name), "_proxy"))}
		if file != "" {
			set.Place = evidence.Place{File: file, Line: i + 2, Text: `Environment="` + pair + `"`}
		}
		settings = append(settings, set)
	}
	return settings
}

func inFile(kind evidence.HolderKind, file string, pairs ...string) evidence.Holder {
	return evidence.Holder{Kind: kind, File: file, Settings: vars(file, pairs...)}
}

func process(kind evidence.HolderKind, actor evidence.Actor, client string, pairs ...string) evidence.Holder {
	return evidence.Holder{Kind: kind, Actor: actor, Client: client, Settings: vars("", pairs...)}
}

// daemon is a running service: what its files say, what systemd loaded and what its process has.
type daemon struct {
	actor                    evidence.Actor
	file, client, invocation string
	files, loaded, process   []string
	opaque, unwrapped        bool
}

func runtimeWith(pairs ...string) daemon {
	return daemon{actor: containerd, file: dropIn, client: "go", invocation: "a", files: pairs, loaded: pairs, process: pairs}
}

func (s *story) run(where string, d daemon) {
	named := evidence.Actor{Unit: d.actor.Unit, Exe: d.actor.Exe}
	for _, h := range []evidence.Holder{
		process(evidence.Running, d.actor, d.client, d.process...),
		process(evidence.UnitLoaded, named, d.client, d.loaded...),
		{Kind: evidence.UnitFiles, File: d.file, Actor: named, Client: d.client, Settings: vars(d.file, d.files...)},
	} {
		if len(h.Settings) > 0 {
			s.hold(where, h)
		}
	}
	for _, snapshot := range s.at(where) {
		snapshot.Services = append(snapshot.Services,
			evidence.Service{Unit: d.actor.Unit, PID: d.actor.PID, Exe: d.actor.Exe, Invocation: d.invocation, Opaque: d.opaque, Unwrapped: d.unwrapped})
	}
}

// flow adds a flow of step deploy on n1. The result is good until the next one is added.
func (s *story) flow(route evidence.Route, actor evidence.Actor, target string) *evidence.Flow {
	flow := evidence.Flow{Time: time.Unix(int64(1e9+len(s.flows)), 0).UTC(), Route: route, Target: target, Step: "deploy", Node: "n1", Actor: actor}
	if route == evidence.Proxied {
		flow.Proxy, flow.Method, flow.Status = "first", "CONNECT", 200
	}
	s.flows = append(s.flows, flow)
	return &s.flows[len(s.flows)-1]
}

// with gives a flow's process some variables.
func (s *story) with(flow *evidence.Flow, client string, pairs ...string) {
	h := process(evidence.Seen, flow.Actor, client, pairs...)
	h.ID = fmt.Sprint("h", len(s.flows))
	flow.Holder = h.ID
	s.hold(flow.Step+"/"+flow.Node, h)
}

func (s *story) component(name string, match scenario.Match, use scenario.Use) {
	s.Scenario.Components = append(s.Scenario.Components, scenario.Component{Name: name, Match: match, Proxy: use})
}

// fail makes a step fail, and drops those after it.
func (s *story) fail(index int, failures ...evidence.Failure) {
	s.Run.Steps = s.Run.Steps[:index+1]
	s.Run.Steps[index].Outcome, s.Run.Steps[index].Failures = evidence.Failed, failures
	if index == 0 {
		s.snapshots = s.snapshots[:4]
	}
}

func each[T any](values []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, value := range values {
			if !yield(value, nil) {
				return
			}
		}
	}
}

func (s *story) judge() evidence.Report { return Judge(s.input()) }

func (s *story) input() Input {
	in := s.Input
	var snapshots []evidence.Snapshot
	for _, snapshot := range s.snapshots {
		snapshots = append(snapshots, *snapshot)
	}
	in.Run.Flows, in.Run.Snapshots = in.Run.Flows+len(s.flows), in.Run.Snapshots+len(snapshots)
	in.Snapshots = each(snapshots)
	if in.Flows == nil {
		in.Flows = each(s.flows)
	}
	return in
}

// brief is a finding as the tables name it: "rule step/node subject", with a ? after a warning's rule.
func brief(f evidence.Finding) string {
	rule := f.Rule
	if f.Severity == scenario.Warning {
		rule += "?"
	}
	subject := f.File[strings.LastIndexByte(f.File, '/')+1:]
	if subject == "" {
		subject = f.Exe[strings.LastIndexByte(f.Exe, '/')+1:]
	}
	return strings.Join(strings.Fields(fmt.Sprint(rule, " ", f.Step, "/", f.Node, " ", subject, " ", f.Target)), " ")
}

// tale is a row of a table: a change to the passing story, and exactly the findings that it gives.
type tale struct {
	name   string
	change func(*story)
	want   []string
	// says must be in the first finding's message, detail or hint, and marks be its marked text.
	says, marks string
	// verdict defaults to what the findings imply.
	verdict evidence.Verdict
}

func tell(t *testing.T, tales []tale) {
	for _, tale := range tales {
		t.Run(tale.name, func(t *testing.T) {
			s := newStory()
			tale.change(s)
			report := s.judge()
			var got []string
			verdict := evidence.Pass
			for _, f := range report.Findings {
				got = append(got, brief(f))
				t.Logf("%s\n%s\n%s", f.Message, f.Detail, f.Hint)
				if f.Severity == scenario.Error {
					verdict = evidence.Fail
				}
				if f.Message == "" || f.Hint == "" || f.Count < 1 || f.PID != 0 || f.Mark[0] > f.Mark[1] || f.Mark[1] > len(f.Text) {
					t.Errorf("the finding is not whole: %+v", f)
				}
			}
			if diff := cmp.Diff(tale.want, got); diff != "" {
				t.Fatalf("findings (-want +got):\n%s", diff)
			}
			if tale.verdict != "" {
				verdict = tale.verdict
			}
			if report.Verdict != verdict {
				t.Errorf("the verdict is %s, want %s; gaps: %q", report.Verdict, verdict, report.Gaps)
			}
			text := strings.Join(slices.Concat(report.Gaps, report.Notes), "\n")
			if len(got) > 0 {
				f := report.Findings[0]
				text += f.Message + "\n" + f.Detail + "\n" + f.Hint
				if marked := f.Text[f.Mark[0]:f.Mark[1]]; tale.marks != "" && marked != tale.marks {
					t.Errorf("marked %q, want %q", marked, tale.marks)
				}
			}
			if !strings.Contains(text, tale.says) {
				t.Errorf("%q is not in:\n%s", tale.says, text)
			}

			checkRulesAreIndependent(t, s)
			checkIdentities(t, report.Findings)

			// Nodes work side by side, so the order in which evidence arrives must not matter.
			slices.Reverse(s.flows)
			slices.Reverse(s.snapshots)
			for _, snapshot := range s.snapshots {
				slices.Reverse(snapshot.Holders)
			}
			ignoreSample := cmp.Transformer("", func(*evidence.Flow) bool { return true })
			if diff := cmp.Diff(report, s.judge(), ignoreSample); diff != "" {
				t.Errorf("in reverse order:\n%s", diff)
			}
		})
	}
}
