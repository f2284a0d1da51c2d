package supply

import (
	"cmp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/missing"
	"github.com/proxygate/proxygate/harness/scenario"
)

// WithdrawGuesses takes the answer away from the stand-in of each install script that a verdict cannot rest on: one that
// installs nothing, or a service that the deployment gave no proxy, which the real script might have done. The next run is
// then inconclusive. It returns these stand-ins with an answer for the user to correct. holders are those of the last run.
func (s *Supplier) WithdrawGuesses(run evidence.Run, holders []evidence.Holder) (sketches []scenario.StandIn) {
	hasNoProxy := func(unit string) bool {
		return !slices.ContainsFunc(holders, func(h evidence.Holder) bool { return h.Unit == unit && len(h.Settings) > 0 })
	}
	for i, script := range s.Internet.StandIns {
		if !missing.IsInstaller(script) || len(script.Answers) == 0 || script.Answers[0].Service {
			continue
		}
		installs := len(script.Answers[0].Download) > 0
		if installs && !slices.ContainsFunc(s.units, hasNoProxy) {
			continue
		}
		s.Internet.StandIns[i].Answers = nil
		if !slices.ContainsFunc(run.StandInCalls, func(call evidence.StandInCall) bool { return call.StandIn == script.Name }) {
			continue
		}
		if !installs {
			put(&script.Answers[0].Write, "/etc/default/SERVICE", "{{proxy_variables}}")
			put(&script.Answers[0].Write, "/etc/systemd/system/SERVICE.service", unit("/etc/default/SERVICE", "/bin/sleep infinity"))
		}
		sketches = append(sketches, script)
	}
	return sketches
}

const unknownProgram = "PROGRAM"

// Sketch gives entries, for the user to fill in, for what a failed run lacked and Add could not supply.
func Sketch(run evidence.Run, tasks []evidence.Task) (in scenario.Internet) {
	for _, miss := range run.Misses {
		missing.AddLocal(&in, miss.URL)
	}
	if len(run.Misses) > 0 {
		return in
	}
	needs := needsOf(run, tasks)
	const repository = "https://REPOSITORY"
	for _, name := range namesOf(needs, evidence.NeedPackage) {
		in.Packages = append(in.Packages, scenario.Package{Repository: repository, Name: name})
	}
	answer := scenario.Answer{Listen: namesOf(needs, evidence.NeedPort)}
	for _, file := range namesOf(needs, evidence.NeedFile) {
		put(&answer.Write, file, "CONTENT")
	}
	for _, name := range namesOf(needs, evidence.NeedService) {
		put(&answer.Write, "/etc/systemd/system/"+strings.TrimSuffix(name, ".service")+".service", unit("-/etc/default/"+name, "/bin/sleep infinity"))
	}
	if programs := namesOf(needs, missing.NeedProgram); len(programs)+len(answer.Listen)+len(answer.Write) > 0 {
		in.StandIns = []scenario.StandIn{{Name: cmp.Or(append(programs, unknownProgram)...), URL: []string{"https://DOWNLOAD"}, Answers: []scenario.Answer{answer}}}
	}
	return in
}
