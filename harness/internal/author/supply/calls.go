package supply

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/missing"
	"github.com/proxygate/proxygate/harness/scenario"
)

// By common convention, a program that gets these arguments installs nothing and opens no connection.
var (
	asksVersion  = regexp.MustCompile(`^(?:-[vVh]|(?:[a-z][a-z-]* )?(?:--?)?(?:version|help)(?: --?[a-z=-]+)*)$`)
	checksConfig = regexp.MustCompile(`^(check[ -](?:config|rules)|config (?:check|validate)|validate|configtest)(?: |$)`)
)

// answerFor lets a call succeed. What the real program does for a command is not known, so that answer is marked as a guess.
func answerFor(call evidence.StandInCall) scenario.Answer {
	args := strings.Join(call.Args, " ")
	if check := checksConfig.FindStringSubmatch(args); check != nil {
		return scenario.Answer{Args: []string{check[1] + " *"}}
	}
	answer := scenario.Answer{Service: call.Unit != "", Guess: call.Unit == ""}
	switch {
	case answer.Service && strings.HasPrefix(args, "-"):
		answer.Args = []string{"-*"} // a service's options change with the deployment's variables
	case asksVersion.MatchString(args):
		return scenario.Answer{Args: []string{args}}
	case len(call.Args) > 0:
		answer.Args = []string{call.Args[0] + "*"}
	}
	return answer
}

// answerCalls answers each call that had no answer.
func (s *Supplier) answerCalls(calls []evidence.StandInCall) (added bool) {
	for _, call := range calls {
		program := s.standIn(func(p scenario.StandIn) bool { return p.Name == call.StandIn })
		switch {
		case program == nil:
			continue
		case missing.IsInstaller(*program) && call.Unit != "" && len(program.Answers[0].Write) == 0:
			// The script is no installer, but the service itself.
			added = added || !program.Answers[0].Service
			program.Answers[0] = scenario.Answer{Service: true}
			continue
		case !call.Unanswered:
			continue
		}
		answer := answerFor(call)
		if !slices.ContainsFunc(program.Answers, func(other scenario.Answer) bool { return reflect.DeepEqual(other, answer) }) {
			program.Answers, added = append(program.Answers, answer), true
			// An answer for any arguments must come last.
			slices.SortStableFunc(program.Answers, func(a, b scenario.Answer) int { return cmp.Compare(min(len(b.Args), 1), min(len(a.Args), 1)) })
		}
	}
	return added
}

// SketchGuesses adds to a sketch the stand-ins that have guessed answers, with keys for the user to fill in.
// What the sketch gives to an unknown program goes to the last of them instead.
func (s *Supplier) SketchGuesses(sketch scenario.Internet) scenario.Internet {
	var guessed []scenario.StandIn
	var last *scenario.Answer
	for _, program := range s.Internet.StandIns {
		if !slices.ContainsFunc(program.Answers, func(a scenario.Answer) bool { return a.Guess }) {
			continue
		}
		program.Answers = slices.Clone(program.Answers)
		for i := range program.Answers {
			if answer := &program.Answers[i]; answer.Guess {
				answer.Guess, answer.Fetch, last = false, []string{"https://WHAT-IT-DOWNLOADS"}, answer
			}
		}
		guessed = append(guessed, program)
	}
	if last != nil && len(sketch.StandIns) == 1 && sketch.StandIns[0].Name == unknownProgram {
		lacking := sketch.StandIns[0].Answers[0]
		last.Write, last.Listen, sketch.StandIns = lacking.Write, lacking.Listen, nil
	}
	sketch.StandIns = append(sketch.StandIns, guessed...)
	return sketch
}
