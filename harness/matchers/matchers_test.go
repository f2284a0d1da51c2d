package matchers_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega/types"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/evidence"
	. "github.com/proxygate/proxygate/harness/matchers"
	"github.com/proxygate/proxygate/harness/scenario"
)

var update = flag.Bool("update", false, "rewrite testdata/messages.txt")

// A question's want is "true", "false", or a part of its error.
type question struct {
	of      any
	matcher types.GomegaMatcher
	want    string
}

func ask(t *testing.T, questions []question) {
	t.Helper()
	for i, q := range questions {
		holds, err := q.matcher.Match(q.of)
		got := fmt.Sprint(holds)
		if err != nil {
			got = err.Error()
		}
		if wantsError := q.want != "true" && q.want != "false"; wantsError != (err != nil) || !strings.Contains(got, q.want) {
			t.Errorf("question %d: got %s, want %s\n%s", i, got, q.want, q.matcher.FailureMessage(q.of))
		}
	}
}

func TestTraffic(t *testing.T) {
	run, bad := In(told(t, asIs)), In(told(t, bypassing))
	ruleOff := In(told(t, func(s *story) { bypassing(s); s.sc.Rules = map[string]scenario.Severity{"bypass": scenario.Off} }))
	proxyGone := In(told(t, func(s *story) { bypassing(s); s.run.Steps[1].Proxy = scenario.NoProxy }))
	nameless := In(told(t, func(s *story) {
		s.flow("upgrade", evidence.Actor{}, evidence.Proxied, "dl.example.test:443")
		s.flow("upgrade", evidence.Actor{}, evidence.Direct, "dl.example.test:443")
	}))
	ask(t, []question{
		{run.Unit("runtime"), UseProxy(), "true"},
		{run.Unit("runtime").Node("n2"), UseProxy(), "false"},
		{run.Unit("runtime").Step("upgrade"), UseProxy(), "false"},
		{run.Unit("runtime"), UseProxyFor("registry.example.test"), "true"},
		{run.Unit("runtime"), UseProxyFor("*.example.test:443"), "true"},
		{run.Unit("runtime"), UseProxyFor("dl.example.test"), "false"},
		{run.Unit("runtime"), UseProxyFor("registry.corp.test"), "false"},
		{run.Unit("runtime"), DialDirectly("registry.corp.test"), "true"},
		{run.Unit("runtime"), DialDirectly("198.18.0.1"), "true"},
		{run.Unit("runtime"), DialDirectly("registry.example.test"), "false"},
		{run.Component("runtime"), UseProxy(), "true"},
		{run.Component("api"), UseProxy(), "false"},
		{run.Role("download").Task("*Fetch*").Exe("curl"), UseProxy(), "true"},
		{run.Unit("runtime").Exe("curl"), UseProxy(), "false"},
		{run.Node("controller"), UseProxy(), "false"},
		{run, Bypass(), "false"},
		{bad, Bypass(), "true"},
		{bad.Component("downloads"), Bypass(), "true"},
		{bad.Component("runtime"), Bypass(), "false"},
		{bad.Step("deploy"), Bypass(), "false"},
		{ruleOff, Bypass(), "true"},
		{proxyGone, Bypass(), "false"},
		{nameless, Bypass(), "true"},
		{nameless.Unit("api"), Bypass(), "its process is not known"},
		{nameless.Unit("api"), UseProxy(), "its process is not known"},
		{nameless.Unit("api").Step("deploy"), UseProxy(), "false"},
		{run.Component("manifests").IfAny(), UseProxy(), "traffic has no file"},
		{run.File(dropIn), Bypass(), "traffic has no file"},
		{run, UseProxyFor(""), "the target is empty"},
		{run, UseProxyFor("dl.exmaple.test"), "nothing in the run tried"},
		{run, UseProxyFor("https://dl.example.test"), "nothing in the run tried"},
		{run.IfAny(), UseProxyFor("other.example.test"), "false"},
	})
}

func TestSettings(t *testing.T) {
	run, leak, garbled := In(told(t, asIs)), In(told(t, leaking)), In(told(t, malformed))
	runtimeIn := func(twist func(*story)) Selection { return In(told(t, twist)).Unit("runtime") }
	wget := runtimeIn(func(s *story) { s.configure("upgrade/n1", "wget", exempt, exempt) })
	stale := runtimeIn(func(s *story) { s.configure("upgrade/n1", "go", exempt, "localhost") })
	bare := runtimeIn(func(s *story) { s.after["upgrade/n2"].Holders = nil })
	emptied := runtimeIn(func(s *story) { s.configure("upgrade/n1", "go", "", "") })
	// The process from before a restart says nothing of what the step left.
	restarted := runtimeIn(func(s *story) {
		s.hold("upgrade/n1", evidence.Holder{Kind: evidence.Seen, Actor: runtimeUnit, Client: "go", Settings: variables("", "localhost")})
	})
	passing := In(told(t, func(s *story) {
		s.hold("deploy/n1", evidence.Holder{Kind: evidence.Seen, Actor: download, Client: "curl", Settings: variables("", "n1")})
	}))
	unread := In(told(t, func(s *story) { s.after["upgrade/n1"].Unread = []evidence.Unread{{File: dropIn, Cause: "too large"}} }))
	ask(t, []question{
		{run.Unit("runtime"), HaveProxySettings(), "true"},
		{run.File("/etc/systemd/*"), HaveProxySettings(), "true"},
		{run.Component("api"), HaveProxySettings(), "false"},
		{run.Component("manifests").IfAny(), HaveProxySettings(), "false"},
		{leak.Component("manifests").IfAny(), HaveProxySettings(), "true"},
		{leak.Component("manifests").Step("deploy"), HaveProxySettings(), "false"},
		{run.Node("controller"), HaveProxySettings(), "are not read"},

		{run.Unit("runtime"), HaveWellFormedNoProxy(), "true"},
		{run.Unit("api"), HaveWellFormedNoProxy(), "false"},
		{garbled.Unit("runtime"), HaveWellFormedNoProxy(), "false"},
		{garbled.Unit("runtime").Node("n1"), HaveWellFormedNoProxy(), "true"},
		{garbled.Unit("runtime").Step("deploy"), HaveWellFormedNoProxy(), "true"},
		{emptied, HaveWellFormedNoProxy(), "false"},
		{run.Unit("runtime"), HaveNoProxyCovering("n1", "10.77.0.12", "10.77.0.0/25", "git.corp.test", ".corp.test"), "true"},
		{run.Unit("runtime"), HaveNoProxyCovering("n1", "n3"), "false"},
		{wget, HaveNoProxyCovering("n2"), "true"},
		{wget, HaveNoProxyCovering("10.77.0.12"), "false"},
		{stale, HaveNoProxyCovering("n2"), "false"},
		{restarted, HaveNoProxyCovering("n2"), "true"},
		{bare, HaveNoProxyCovering("n2"), "false"},
		{bare.Node("n1"), HaveNoProxyCovering("n2"), "true"},
		{passing.Exe("curl"), HaveNoProxyCovering("n1"), "select the step"},
		{passing.Exe("curl").Step("deploy"), HaveNoProxyCovering("n1"), "true"},
		{run.Unit("none").IfAny(), HaveWellFormedNoProxy(), "nothing selected is running or sets no_proxy"},
		{run.Unit("runtime"), HaveNoProxyCovering(), "no targets"},
		{run.Unit("runtime"), HaveNoProxyCovering("n1,n2"), "is not one host"},

		{run.Step("upgrade"), LeaveSettingsAlone(), "true"},
		{run.Step("deploy"), LeaveSettingsAlone(), "false"},
		{leak.Step("upgrade"), LeaveSettingsAlone(), "false"},
		{leak.Step("upgrade").Node("n1"), LeaveSettingsAlone(), "true"},
		{run, LeaveSettingsAlone(), "select a step"},
		{run.Step("upgrade").Unit("runtime"), LeaveSettingsAlone(), "select a step"},
		{In(told(t, func(s *story) { delete(s.after, "/n1") })).Step("deploy").Node("n1"), LeaveSettingsAlone(), "were not read before"},

		{unread.Step("upgrade"), LeaveSettingsAlone(), "could not be read"},
		{unread.Unit("runtime"), HaveWellFormedNoProxy(), "could not be read"},
		{unread.Unit("api"), HaveProxySettings(), "false"},
	})
}

func TestFindings(t *testing.T) {
	good, bad, leak := told(t, asIs), told(t, bypassing), In(told(t, leaking))
	unused := In(told(t, func(s *story) { s.flows = s.flows[2:] }))
	ask(t, []question{
		{good, Pass(), "true"},
		{bad, Pass(), "false"},
		{In(bad).Step("deploy"), Pass(), "only a whole run"},
		{good, HaveFinding("bypass"), "false"},
		{bad, HaveFinding("bypass"), "true"},
		{bad, HaveFinding("proxy-leak"), "false"},
		{In(bad).Exe("curl").Step("upgrade").Node("n1"), HaveFinding("bypass"), "true"},
		{In(bad).Unit("runtime"), HaveFinding("bypass"), "false"},
		{In(bad).Step("deploy"), HaveFinding("bypass"), "false"},
		{leak.Component("manifests").File(manifest), HaveFinding("proxy-leak"), "true"},
		{leak.Node("n1"), HaveFinding("proxy-leak"), "false"},
		{unused.Component("runtime"), HaveFinding("proxy-unused"), "true"},
		{good, HaveFinding("bypas"), "there is no rule"},
		{told(t, func(s *story) { s.sc.Rules = map[string]scenario.Severity{"bypass": scenario.Off} }), HaveFinding("bypass"), "turns bypass off"},
	})
}

func TestAFailedStepProvesNoAbsence(t *testing.T) {
	run := In(told(t, failing))
	meant := In(told(t, func(s *story) { failing(s); s.sc.Rules = map[string]scenario.Severity{"step-failed": scenario.Warning} }))
	const why = "did not run to its end"
	ask(t, []question{
		{run, Bypass(), why},
		{run.Unit("api"), UseProxy(), why},
		{run.Unit("api"), HaveProxySettings(), why},
		{run.Unit("runtime"), HaveWellFormedNoProxy(), why},
		{run.Step("upgrade"), LeaveSettingsAlone(), why},
		{run, HaveFinding("bypass"), why},
		{run, HaveFinding("step-failed"), "true"},
		{run, Pass(), "false"},
		{run.Unit("runtime"), UseProxy(), "true"},
		{run.Step("deploy"), Bypass(), "false"},
		{meant, Bypass(), "false"},
	})
}

func TestEveryMatcherRefusesWhatTheEvidenceCannotAnswer(t *testing.T) {
	run := In(told(t, asIs))
	cut := func(file string) *harness.Result {
		result := told(t, asIs)
		if err := os.Truncate(filepath.Join(result.Dir, file), 0); err != nil {
			t.Fatal(err)
		}
		return result
	}
	late := In(told(t, func(s *story) { s.run.Nodes[1].Joined = "upgrade"; delete(s.after, "deploy/n2") }))
	for _, q := range []question{
		{of: nil, want: "give a *harness.Result"},
		{of: "run", want: "give a *harness.Result"},
		{of: (*harness.Result)(nil), want: "there is no result"},
		{of: &harness.Result{}, want: "there is no result"},
		{of: Selection{}, want: "there is no result"},
		{of: told(t, func(s *story) { s.run.Complete = false }), want: "did not finish"},
		{of: told(t, func(s *story) { bypassing(s); s.run.Gaps = []string{"the observer died"} }), want: "the observer died"},
		{of: told(t, func(s *story) { delete(s.after, "upgrade/n2") }), want: "were not read"},
		{of: cut("flows.jsonl"), want: "has lost flows"},
		{of: cut("settings.jsonl"), want: "has lost snapshots"},
		{of: run.IfAny().Step("upgrad"), want: `no step "upgrad" ran`},
		{of: run.IfAny().Node("n3"), want: `no node "n3" was up`},
		{of: late.Step("deploy").Node("n2"), want: `no node "n2" was up`},
		{of: run.IfAny().Component("rutime"), want: `no component "rutime"`},
		{of: run.Unit(""), want: "the unit is empty"},
		// Some matchers have another reason to refuse these.
		{of: run.Unit("aip"), want: "cannot tell"},
		{of: run.Component("misspelt"), want: "cannot tell"},
		{of: run.Exe("crul"), want: "cannot tell"},
		{of: run.Pod("kube-system/*"), want: "cannot tell"},
		{of: run.Task("Fetch"), want: "cannot tell"},
		{of: run.Role("downloads"), want: "cannot tell"},
		{of: run.File("/etc/kubernets/*"), want: "cannot tell"},
	} {
		var questions []question
		for _, q.matcher = range []types.GomegaMatcher{
			Pass(), HaveFinding("bypass"), UseProxy(), UseProxyFor("dl.example.test"), DialDirectly("n2"), Bypass(),
			HaveProxySettings(), HaveWellFormedNoProxy(), HaveNoProxyCovering("n1"), LeaveSettingsAlone(),
		} {
			questions = append(questions, q)
		}
		ask(t, questions)
	}
}

func TestMessages(t *testing.T) {
	run, bad, leak := In(told(t, asIs)), In(told(t, bypassing)), In(told(t, leaking))
	busy := In(told(t, func(s *story) {
		s.flow("upgrade", download, evidence.Proxied, "dl.example.test:80").URL = "http://dl.example.test/\x1b[2J" + strings.Repeat("x", 5000)
		for i := range 1000 {
			s.flow("upgrade", download, evidence.Proxied, fmt.Sprintf("m%d.example.test:443", i))
		}
	}))
	var got strings.Builder
	for _, q := range []question{
		{of: run.Unit("runtime").Node("n1"), matcher: UseProxyFor("dl.example.test")},
		{of: bad.Exe("curl"), matcher: UseProxyFor("charts.example.test")},
		{of: run.Component("runtime").Step("deploy").Node("n1"), matcher: UseProxy()},
		{of: busy.Exe("curl"), matcher: UseProxy()},
		{of: run.Unit("api"), matcher: DialDirectly("n3")},
		{of: bad, matcher: Bypass()},
		{of: run.Step("upgrade"), matcher: Bypass()},
		{of: leak.Component("manifests"), matcher: HaveProxySettings()},
		{of: In(told(t, malformed)).Unit("runtime"), matcher: HaveWellFormedNoProxy()},
		{of: run.Unit("runtime").Node("n1"), matcher: HaveNoProxyCovering("n1", "10.233.0.0/18")},
		{of: leak.Step("upgrade"), matcher: LeaveSettingsAlone()},
		{of: bad, matcher: Pass()},
		{of: bad, matcher: HaveFinding("proxy-leak")},
		{of: run.Component("misspelt"), matcher: UseProxy()},
		{of: run.Step("upgrad"), matcher: Bypass()},
		{of: In(told(t, failing)), matcher: Bypass()},
		{of: told(t, func(s *story) { s.run.Gaps = []string{"the observer on n1 died"} }), matcher: Pass()},
	} {
		switch holds, err := q.matcher.Match(q.of); {
		case err != nil:
			got.WriteString(err.Error())
		case holds:
			got.WriteString(q.matcher.NegatedFailureMessage(q.of))
		default:
			got.WriteString(q.matcher.FailureMessage(q.of))
		}
		got.WriteString("\n----\n")
	}
	const golden = "testdata/messages.txt"
	if *update {
		if err := os.WriteFile(golden, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(golden); err != nil || string(want) != got.String() {
		t.Errorf("the messages differ from %s (%v); if that is meant, run go test -update:\n%s", golden, err, got.String())
	}
}
