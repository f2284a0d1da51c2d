package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestStandIns(t *testing.T) {
	called := func(s *story, call evidence.StandInCall) {
		s.Scenario.Internet.StandIns = []scenario.StandIn{{Name: "kube", Answers: []scenario.Answer{{Listen: []string{"6443"}}}}, {Name: "idle", URL: []string{"https://dl.test/*/idle"}}}
		call.StandIn, call.Step, call.Node = "kube", "deploy", "n1"
		s.Run.StandInCalls = []evidence.StandInCall{call}
	}
	unanswered := evidence.StandInCall{Unanswered: true, Args: []string{"token", "create"}}
	missed := func(node string, kind evidence.NeedKind, name string) func(*story) {
		return func(s *story) {
			called(s, evidence.StandInCall{})
			task := evidence.Task{Step: "deploy", ID: 1, Name: "Wait", Host: node, Outcome: evidence.TaskFailed, Needs: []evidence.Need{{Kind: kind, Name: name}}}
			s.Tasks, s.Run.Tasks = each([]evidence.Task{task}), 1
			s.fail(0, evidence.Failure{Node: node, TaskID: 1})
		}
	}
	script := func(node, output string) func(*story) {
		return func(s *story) {
			called(s, evidence.StandInCall{})
			s.fail(0, evidence.Failure{Node: node, Output: output})
		}
	}
	const noToken = "cat: /etc/kube/token: No such file or directory\n"
	const open = evidence.Inconclusive
	tell(t, []tale{
		{name: "answered", change: func(s *story) { called(s, evidence.StandInCall{}) }, says: "took the place of kube, idle (never called)"},
		{name: "unanswered and tolerated", change: func(s *story) { called(s, unanswered) }, verdict: open, says: `add {args: "token *", print: ""}`},
		{name: "unanswered in a service", verdict: open, says: "add {service: true}", change: func(s *story) {
			called(s, evidence.StandInCall{Unanswered: true, Actor: evidence.Actor{Unit: "kube.service"}})
		}},
		{name: "an answer that could not be given", verdict: open, says: "no such key", change: func(s *story) {
			called(s, evidence.StandInCall{Problem: "no such key"})
		}},
		{name: "unanswered, and the step failed", verdict: open, says: `"kube token create"`, change: func(s *story) {
			called(s, unanswered)
			s.fail(0, evidence.Failure{Node: "n1"})
		}},
		{name: "unanswered, and the step failed on another node", want: []string{"step-failed deploy/n2"}, change: func(s *story) {
			called(s, unanswered)
			s.fail(0, evidence.Failure{Node: "n2"})
		}},
		{name: "answered, and the step failed", want: []string{"step-failed deploy/n1"}, change: func(s *story) {
			called(s, evidence.StandInCall{})
			s.fail(0, evidence.Failure{Node: "n1"})
		}},
		{name: "unanswered, with a bypass", want: []string{"bypass deploy/n1 curl " + outside}, change: func(s *story) {
			called(s, unanswered)
			s.flow(evidence.Direct, curl, outside)
		}},
		{name: "a guessed answer", verdict: open, says: `only guessed what "kube apply" does`, change: func(s *story) {
			called(s, evidence.StandInCall{Guessed: true, Args: []string{"apply"}})
		}},
		{name: "a script's missing file", change: script("n1", noToken), verdict: open, says: `add write: {"/etc/kube/token": TEXT}`},
		{name: "a script's missing file where no stand-in ran", change: script("n2", noToken), want: []string{"step-failed deploy/n2"}},
		{name: "a missing file that the script outlived", change: script("n1", noToken+"a\nb\nc\n"), want: []string{"step-failed deploy/n1"}},
		{name: "a missing file", change: missed("n1", evidence.NeedFile, "/etc/kube/token"), verdict: open, says: `add write: {"/etc/kube/token": TEXT}`},
		{name: "a missing file where no stand-in ran", change: missed("n2", evidence.NeedFile, "/etc/kube/token"), want: []string{"step-failed deploy/n2"}},
		{name: "a closed port, seen from another node", change: missed("n2", evidence.NeedPort, "9345"), verdict: open, says: "add listen: [9345]"},
		{name: "a closed port that an answer has", change: missed("n1", evidence.NeedPort, "6443"), want: []string{"step-failed deploy/n1"}},
		{name: "a missing service", change: missed("n1", evidence.NeedService, "kube"), verdict: open, says: "add the unit"},
		{name: "a pinned checksum", change: missed("n2", evidence.NeedPinnedChecksum, "https://dl.test/v1/idle"), verdict: open, says: "refused the stand-in idle"},
		{name: "another file's checksum", change: missed("n1", evidence.NeedPinnedChecksum, "https://dl.test/v1/other"), want: []string{"step-failed deploy/n1"}},
		{name: "a pull from a service with no socket", verdict: open, says: "add its socket", change: func(s *story) {
			called(s, evidence.StandInCall{Actor: evidence.Actor{Unit: "kube.service"}})
			s.Scenario.Steps[1] = scenario.Step{Name: "upgrade", Pull: "registry.test/app"}
			s.fail(1, evidence.Failure{Node: "n1"})
		}},
		{name: "a pull where a stand-in is only a command", want: []string{"step-failed upgrade/n1"}, change: func(s *story) {
			called(s, evidence.StandInCall{})
			s.Scenario.Steps[1] = scenario.Step{Name: "upgrade", Pull: "registry.test/app"}
			s.fail(1, evidence.Failure{Node: "n1"})
		}},
		{name: "a missing package", change: missed("n1", evidence.NeedPackage, "jq"), want: []string{"step-failed deploy/n1"}},
	})
}
