package supply

import (
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/missing"
	"github.com/proxygate/proxygate/harness/scenario"
)

func newSupplier() *Supplier {
	return &Supplier{Internet: &scenario.Internet{}, RealStep: "real", InDistribution: func(names []string) ([]string, error) {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name != "jq" }), nil
	}}
}

// fail gives the supplier a run that missed a URL, if one is given, and in which a task failed for each need, written as "kind name".
func fail(t *testing.T, s *Supplier, url string, needs ...string) {
	t.Helper()
	run := evidence.Run{Steps: []evidence.Step{{Name: "deploy", Outcome: evidence.Failed}}}
	if url != "" {
		run.Misses = []evidence.Miss{{Step: "deploy", URL: url}}
	}
	var tasks []evidence.Task
	for _, need := range needs {
		kind, name, _ := strings.Cut(need, " ")
		tasks = append(tasks, evidence.Task{Step: "deploy", Outcome: evidence.TaskFailed, Needs: []evidence.Need{{Kind: evidence.NeedKind(kind), Name: name}}})
	}
	if err := s.Add(run, tasks); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, in *scenario.Internet, parts ...string) {
	t.Helper()
	line, _ := missing.Line(*in)
	for _, part := range parts {
		if unwanted, negated := strings.CutPrefix(part, "no "); strings.Contains(strings.NewReplacer(`"`, "", "'", "").Replace(line), unwanted) == negated {
			t.Errorf("want %s in %s", part, line)
		}
	}
	if err := (&scenario.Scenario{Nodes: []scenario.Node{{Name: "a"}}, Internet: *in}).Validate(); err != nil {
		t.Error(err)
	}
}

func TestPackagesAndTheirService(t *testing.T) {
	s := newSupplier()
	fail(t, s, "https://a.test/signing", "key https://a.test/signing", "repository https://a.test/apt")
	expect(t, s.Internet, "key_of: https://a.test/apt", "no stand_ins")
	fail(t, s, "", "package jq", "package queue-cli", "package queue-ce=2.*", "service queue")
	expect(t, s.Internet, "distribution_packages: [jq]", "name: queue-ce, version: 2.1", "no queue.service")
	fail(t, s, "", "service queue", "port 5672")
	expect(t, s.Internet, "2.1, units: {queue.service: /usr/bin/queued}", "package: queue-ce", "listen: [5672]")
	if fail(t, s, "", "package jq"); !s.StaleLists {
		t.Error("a package that is served and not found did not ask for fresh lists")
	}
}

func TestWithAMirrorNothingIsMadeUp(t *testing.T) {
	s := newSupplier()
	s.Internet.Mirror = "mirror"
	fail(t, s, "https://a.test/tool", "package jq", "service tool")
	expect(t, s.Internet, "[jq]", "no tool")
}

func TestInstallScriptIsTrustedOnlyIfTheDeploymentGivesItsServiceTheProxy(t *testing.T) {
	given := []evidence.Holder{{Actor: evidence.Actor{Unit: "mesh.service"}, Settings: []evidence.Setting{{Name: "https_proxy"}}}}
	for name, c := range map[string]struct {
		needs     []string
		holders   []evidence.Holder
		withdrawn bool
	}{
		"given":               {[]string{"file /etc/default/mesh", "service mesh"}, given, false},
		"not given":           {[]string{"file /etc/default/mesh", "service mesh"}, nil, true},
		"no environment file": {[]string{"service mesh"}, given, true},
		"installs nothing":    {nil, nil, true},
	} {
		s := newSupplier()
		fail(t, s, "https://get.a.test/")
		fail(t, s, "", c.needs...)
		sketches := s.WithdrawGuesses(evidence.Run{StandInCalls: []evidence.StandInCall{{StandIn: "install"}}}, c.holders)
		if (len(sketches) > 0) != c.withdrawn || (len(s.Internet.StandIns[0].Answers) == 0) != c.withdrawn {
			t.Errorf("%s: got the sketches %v, and kept %v", name, sketches, s.Internet.StandIns)
		}
		expect(t, s.Internet)
	}
}

func TestCallsAreAnsweredOnce(t *testing.T) {
	s := newSupplier()
	fail(t, s, "https://a.test/agent-1.2-linux")
	call := evidence.StandInCall{StandIn: "agent", Unanswered: true}
	service, check := call, call
	service.Unit, check.Args = "agent.service", []string{"validate", "/tmp/x1"}
	if err := s.Add(evidence.Run{StandInCalls: []evidence.StandInCall{service, check, check}}, nil); err != nil {
		t.Fatal(err)
	}
	expect(t, s.Internet, "answers: [{args: [validate *]}, {service: true}]")

	service.Args = []string{"--verbose"}
	if err := s.Add(evidence.Run{StandInCalls: []evidence.StandInCall{service}}, nil); err != nil {
		t.Fatal(err)
	}
	expect(t, s.Internet, "{args: [-*], service: true}")
}

func TestNeedsOfAScriptAndOfAFileThatAFailedTaskWouldHaveWritten(t *testing.T) {
	file := func(name string) []evidence.Need { return []evidence.Need{{Kind: evidence.NeedFile, Name: name}} }
	output := "E: Unable to locate package mq\nFailed to start mq.service: Unit mq.service not found.\nbash: line 3: mqctl: command not found\n"
	got := needsOf(evidence.Run{Steps: []evidence.Step{{Outcome: evidence.Failed, Failures: []evidence.Failure{{Output: output}}}}}, []evidence.Task{
		{Outcome: evidence.TaskFailed, Needs: file("/a"), Paths: []string{"/b"}}, {Outcome: evidence.TaskFailed, Needs: file("/b")},
	})
	want := append(file("/a"), evidence.Need{Kind: evidence.NeedPackage, Name: "mq"}, evidence.Need{Kind: evidence.NeedService, Name: "mq"}, evidence.Need{Kind: missing.NeedProgram, Name: "mqctl"})
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestChecksumListThatIsReadBeforeItsArchive(t *testing.T) {
	s := newSupplier()
	fail(t, s, "https://a.test/v1.2/sha256sums.txt")
	expect(t, s.Internet, "0000  linux-", "no checksum_of")
	fail(t, s, "https://a.test/v1.2/probe-1.2.linux-amd64.tar.gz")
	expect(t, s.Internet, "checksum_of: *", "no 0000")
	fail(t, s, "", "file /tmp/probe-1.2.linux-amd64/bin/probe")
	expect(t, s.Internet, "file: probe-1.2.linux-amd64/bin/probe")
}

func TestOnlyCallsThatDoNoWorkAreAnsweredWithoutAGuess(t *testing.T) {
	for args, guess := range map[string]bool{
		"--version": false, "compose version": false, "version --short": false, "-v": false, "check config /etc/a.yml": false,
		"": true, "apply -c cluster.yaml": true, "install --version 1.2": true, "--version 1.2": true, "-v install": true, "status": true,
		"check": true, "validate-and-install": true,
	} {
		if got := answerFor(evidence.StandInCall{Args: strings.Fields(args)}); got.Guess != guess || !guess && len(got.Args) == 0 {
			t.Errorf("%q: got %+v", args, got)
		}
	}
}

func TestGuessesAreSketched(t *testing.T) {
	s := newSupplier()
	fail(t, s, "https://a.test/meshctl-linux")
	if err := s.Add(evidence.Run{StandInCalls: []evidence.StandInCall{{StandIn: "meshctl", Unanswered: true, Args: []string{"apply"}}}}, nil); err != nil {
		t.Fatal(err)
	}
	failed := evidence.Step{Outcome: evidence.Failed, Failures: []evidence.Failure{{Output: "cat: /etc/token: No such file or directory"}}}
	sketch := s.SketchGuesses(Sketch(evidence.Run{Steps: []evidence.Step{failed}}, nil))
	expect(t, &sketch, "{args: [apply*], fetch: [https://WHAT-IT-DOWNLOADS], write: {/etc/token: CONTENT}}", "no PROGRAM")
	expect(t, s.Internet, "{args: [apply*], guess: true}")
}

func TestAProgramThatIsMissedIsNeverAnEmptyFile(t *testing.T) {
	s := newSupplier()
	s.Internet.Packages = []scenario.Package{{Repository: "https://a.test", Name: "mesh"}}
	fail(t, s, "", "file /usr/share/mesh/setup.sh", "file /etc/mesh/config", "program meshctl")
	expect(t, s.Internet, "files: {/etc/mesh/config: }", "file: /usr/share/mesh/setup.sh", "name: meshctl", "no answers")
}
