package lab

import (
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

const password = "s3cret-of-the-proxy"

// explained gives the ending of a playbook step whose command ended as e, after these events.
func explained(t *testing.T, e ending, events ...wire.TaskEvent) ending {
	t.Helper()
	f := newFeed(nil, newRecord(nil, redact.New("ci", password)), func(Progress) {})
	page := wire.Page{Events: []wire.Event{{Task: &wire.TaskEvent{State: wire.Loaded}}}}
	for i := range events {
		page.Events = append(page.Events, wire.Event{Task: &events[i]})
	}
	if _, err := f.addPage(0, page); err != nil {
		t.Fatal(err)
	}
	e, err := nameTasks(e, f.playbookOutcome())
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
		if e, err := nameTasks(ending{outcome: outcome}, ansible.Outcome{}); err == nil {
			t.Errorf("%s became %+v", outcome, e)
		}
	}
}

func TestATimeoutNamesTheTaskThatHung(t *testing.T) {
	e := explained(t, action{}.timedOut(wire.Controller, ""),
		wire.TaskEvent{State: wire.TaskStarted, ID: 1, Host: "n1", Task: "Fetch"},
		wire.TaskEvent{State: wire.TaskStarted, ID: 2, Host: "n2", Task: "Fetch"},
		wire.TaskEvent{State: wire.TaskDone, ID: 2, Host: "n2", Details: []byte(`{"outcome": "ok"}`)})
	if f := e.failures[0]; e.outcome != evidence.TimedOut || f.Node != "n1" || f.Task != "Fetch" || f.TaskID != 1 {
		t.Errorf("got %+v", e)
	}
}

func TestTheLabDoesNotJudgeAPlaybookThatRanNoTask(t *testing.T) {
	if e := explained(t, ending{outcome: evidence.Succeeded}); e.outcome != evidence.Succeeded {
		t.Errorf("got %+v", e)
	}
}
