package lab

import (
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

const password = "s3cret-of-the-proxy"

// explained gives the ending of a playbook step whose command ended as e, after this news.
func explained(t *testing.T, e ending, news ...wire.TaskEvent) ending {
	t.Helper()
	f := newFeed(nil, newRecord(nil, redact.New("ci", password)), func(Progress) {})
	page := wire.Page{Events: []wire.Event{{Task: &wire.TaskEvent{State: wire.Loaded}}}}
	for i := range news {
		page.Events = append(page.Events, wire.Event{Task: &news[i]})
	}
	if _, err := f.addPage(0, page); err != nil {
		t.Fatal(err)
	}
	e, err := action{step: scenario.Step{Playbook: "site.yml"}}.explain(e, f.playbookOutcome())
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestAFailedTaskLeavesNoPartOfThePassword(t *testing.T) {
	// The reason is the message's start, so some of these cut it inside the password.
	for padding := 150; padding < 200; padding++ {
		message := strings.Repeat(".", padding) + " http://ci:" + password + "@proxy.lab.test:3128"
		e := explained(t, failed(wire.Controller, "exit status 2", ""),
			wire.TaskEvent{State: wire.TaskFailed, Host: "n1", Task: "Fetch", Message: message}, wire.TaskEvent{State: wire.HostFailed, Host: "n1"})
		if f := e.failures[0]; f.Task != "Fetch" || strings.Contains(f.Reason+f.Output, password[:3]) {
			t.Fatalf("got %+v", f)
		}
	}
}

func TestAPlaybookWithoutTheCallbackHasNoOutcome(t *testing.T) {
	for _, outcome := range []evidence.Outcome{evidence.Succeeded, evidence.Stopped} {
		if e, err := (action{}).explain(ending{outcome: outcome}, ansible.Outcome{}); err == nil {
			t.Errorf("%s became %+v", outcome, e)
		}
	}
}

func TestGatheringFactsAloneIsNoDeploy(t *testing.T) {
	facts := wire.TaskEvent{State: wire.TaskStarted, Host: "n1", Task: "Gathering Facts"}
	succeeded, late := ending{outcome: evidence.Succeeded}, action{}.timedOut(wire.Controller, "")
	for name, c := range map[string]struct {
		command ending
		news    []wire.TaskEvent
		want    evidence.Outcome
		task    string
	}{
		"tags that match nothing": {succeeded, []wire.TaskEvent{facts}, evidence.Failed, ""},
		"a task follows":          {succeeded, []wire.TaskEvent{facts, {State: wire.TaskStarted, Task: "Fetch"}, facts}, evidence.Succeeded, ""},
		"it is the awaited task":  {succeeded, []wire.TaskEvent{facts, {State: wire.Reached}}, evidence.Stopped, ""},
		"it hangs":                {late, []wire.TaskEvent{facts}, evidence.TimedOut, facts.Task},
	} {
		if e := explained(t, c.command, c.news...); e.outcome != c.want || len(e.failures) > 0 && e.failures[0].Task != c.task {
			t.Errorf("%s: got %+v, want %s in task %q", name, e, c.want, c.task)
		}
	}
}
