package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/missing"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/scenario"
)

// judgeStandIns says what was stood in for, and leaves a gap for each thing that a stand-in lacked. That holds even
// if the step went on: a deploy that tolerates a failed call has not done what it does with the real program.
func (j *judge) judgeStandIns() {
	var names []string
	for _, s := range j.Scenario.Internet.StandIns {
		if slices.ContainsFunc(j.Run.StandInCalls, func(call evidence.StandInCall) bool { return call.StandIn == s.Name }) {
			names = append(names, s.Name)
		} else {
			names = append(names, s.Name+" (never called)")
		}
	}
	if len(names) > 0 {
		j.notes = append(j.notes, "stand-ins took the place of "+strings.Join(names, ", ")+
			": what they did says nothing of the real programs, but the environment and the files that they were handed do")
	}
	for _, call := range j.Run.StandInCalls {
		if lacked(call) && !slices.Contains(messagesOf(j.gaps), describeLack(call)) {
			j.addGap(evidence.Gap{Kind: evidence.GapStandIn, Step: call.Step, Message: describeLack(call)})
		}
	}
	for _, s := range j.steps {
		for _, failure := range s.Failures {
			for _, message := range j.unmetNeeds(s, failure) {
				j.addGap(evidence.Gap{Kind: evidence.GapStandIn, Step: s.Name, Message: message})
			}
		}
	}
}

func lacked(call evidence.StandInCall) bool {
	return call.Unanswered || call.Guessed || call.Problem != ""
}

func describeLack(call evidence.StandInCall) string {
	if call.Guessed {
		return fmt.Sprintf("the stand-in %s only guessed what %q does, so what the real program downloads and sets up was not tested: "+
			"give that answer its fetch, pull or write and remove guess: true, or run the real program with --record",
			call.StandIn, strings.Join(append([]string{call.StandIn}, call.Args...), " "))
	}
	if !call.Unanswered {
		return fmt.Sprintf("the stand-in %s could not give its answer: %s", call.StandIn, call.Problem)
	}
	args := strings.Join(call.Args, " ")
	var keys []string
	if len(call.Args) > 1 {
		keys = append(keys, fmt.Sprintf("args: %q", call.Args[0]+" *"))
	} else if args != "" {
		keys = append(keys, fmt.Sprintf("args: %q", args))
	}
	if call.Unit != "" {
		keys = append(keys, "service: true")
	} else {
		keys = append(keys, `print: ""`)
	}
	return fmt.Sprintf("the stand-in %s has no answer for %q: add {%s} to its answers under internet.stand_ins",
		call.StandIn, strings.TrimSpace(call.StandIn+" "+args), strings.Join(keys, ", "))
}

// standInFailed reports whether a step's failure may be the lab's and not the deploy's: a stand-in on that node
// had lacked an answer by then, or the task looked for something that the real program may have made.
func (j *judge) standInFailed(s *step, failure evidence.Failure) bool {
	return slices.ContainsFunc(j.callsBefore(s, failure, false), lacked) || len(j.unmetNeeds(s, failure)) > 0
}

// callsBefore lists the calls, up to a step's end, on the node of a failure. A script on the controller may have reached any node.
func (j *judge) callsBefore(s *step, failure evidence.Failure, anyNode bool) []evidence.StandInCall {
	task := j.task(s.Name, failure.TaskID)
	return slices.DeleteFunc(slices.Clone(j.Run.StandInCalls), func(call evidence.StandInCall) bool {
		there := anyNode || call.Node == failure.Node || failure.Node == controller || task != nil && actsOn(task, call.Node)
		return !there || slices.Index(j.steps, j.byName[call.Step]) > slices.Index(j.steps, s)
	})
}

// unmetNeeds describes the files, ports and services that a failed task or script missed after a stand-in had taken a real program's place.
// What the scenario already declares is left out: if that is missing, the deploy never made the call that gives it.
func (j *judge) unmetNeeds(s *step, failure evidence.Failure) (messages []string) {
	task := j.task(s.Name, failure.TaskID)
	var needs []evidence.Need
	who := fmt.Sprintf("step %q", s.Name)
	if task == nil {
		messages, needs = j.missingSocket(s, failure), missing.InOutput(lastWords(failure.Output))
	} else if who, needs = fmt.Sprintf("the task %q", task.Name), task.Needs; runsProgram(task) {
		needs = missing.InOutput(failure.Output)
	}
	for _, need := range needs {
		var suspects []string
		for _, call := range j.callsBefore(s, failure, need.Kind == evidence.NeedPort) {
			suspects = append(suspects, call.StandIn)
		}
		var advice string
		switch need.Kind {
		case evidence.NeedFile:
			advice = fmt.Sprintf("add write: {%q: TEXT} to its answer", need.Name)
			if !path.IsAbs(need.Name) {
				advice = fmt.Sprintf(`add write: {'{{env "PWD"}}/%s': TEXT} to its answer`, need.Name)
			}
		case evidence.NeedPort:
			advice = fmt.Sprintf("add listen: [%s] to its answer", need.Name)
		case evidence.NeedService:
			advice = "add the unit to its package's units, or to its answer's write"
			for _, standIn := range j.Scenario.Internet.StandIns {
				if standIn.Package != "" {
					suspects = append(suspects, standIn.Name)
				}
			}
		case evidence.NeedPinnedChecksum:
			messages = append(messages, j.refusedStandIns(task, need.Name)...)
			continue
		default:
			continue
		}
		if slices.Sort(suspects); len(suspects) > 0 && !declares(j.Scenario.Internet, need) {
			messages = append(messages, fmt.Sprintf("%s did not find the %s %s, which the real program behind a stand-in (%s) may provide: if it does, %s",
				who, need.Kind, need.Name, phrase.List(slices.Compact(suspects)), advice))
		}
	}
	return messages
}

// lastWords is the end of a script's output, where the command that ended it has spoken. The script outlived any earlier complaint.
func lastWords(output string) string {
	const count = 3
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

// missingSocket describes a pull step that failed where a stand-in is a service, and could be meant as the runtime.
func (j *judge) missingSocket(s *step, failure evidence.Failure) (messages []string) {
	isPull := slices.ContainsFunc(j.Scenario.Steps, func(planned scenario.Step) bool { return planned.Name == s.Name && planned.Pull != "" })
	hasSocket := slices.ContainsFunc(j.Scenario.Internet.StandIns, func(standIn scenario.StandIn) bool {
		return slices.ContainsFunc(standIn.Answers, func(a scenario.Answer) bool { return slices.ContainsFunc(a.Listen, path.IsAbs) })
	})
	for _, call := range j.callsBefore(s, failure, false) {
		if isPull && !hasSocket && call.Unit != "" {
			messages = append(messages, fmt.Sprintf("step %q could not pull: if the stand-in %s is the container runtime, "+
				"add its socket to its answer, as in listen: [/run/containerd/containerd.sock]", s.Name, call.StandIn))
		}
	}
	return messages
}

// refusedStandIns describes the stand-in at a URL, if there is one, as refused by a task that knows the real program's checksum.
func (j *judge) refusedStandIns(task *evidence.Task, url string) (messages []string) {
	url, _, _ = strings.Cut(url, "?")
	for _, s := range j.Scenario.Internet.StandIns {
		if slices.ContainsFunc(s.URL, func(pattern string) bool { return glob.Match(pattern, url) }) {
			messages = append(messages, fmt.Sprintf("the task %q refused the stand-in %s, because it expects the real program's checksum: "+
				`set the project's checksum variable to "{{ lab_sha256['%[2]s'] }}"`, task.Name, s.Name))
		}
	}
	return messages
}

// declares reports whether a package or a stand-in's answer provides what a task needed.
func declares(in scenario.Internet, need evidence.Need) bool {
	var provided []string
	for _, p := range in.Packages {
		for _, files := range []map[string]string{p.Files, p.Units} {
			for name := range files {
				provided = append(provided, name)
			}
		}
	}
	for _, s := range in.StandIns {
		for _, a := range s.Answers {
			provided = append(provided, a.Listen...)
			for _, files := range []map[string]string{a.Write, a.Download} {
				for name := range files {
					provided = append(provided, name)
				}
			}
		}
	}
	return slices.ContainsFunc(provided, func(name string) bool {
		if need.Kind == evidence.NeedService {
			return path.Base(name) == need.Name+".service" || strings.Contains(need.Name, ".") && path.Base(name) == need.Name
		}
		return name == need.Name
	})
}
