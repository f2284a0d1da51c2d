package matchers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/gomega/types"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/scenario"
)

// HaveProxySettings succeeds if a selected file or process had any proxy setting,
// no_proxy included, during or after any selected step. An empty variable is no setting.
func HaveProxySettings() types.GomegaMatcher {
	return newMatcher("have proxy settings", func(v *view) (answer, error) {
		if lines := settingLines(v.selectedHolders()); len(lines) > 0 {
			return answer{true, section("It has:", lines)}, nil
		}
		return answer{details: "It has none."}, cmp.Or(v.checkRead(), v.checkAbsence())
	})
}

// HaveWellFormedNoProxy succeeds if every selected holder has a no_proxy that its program reads,
// and none that is malformed. It looks at the selected step, or else at the last.
func HaveWellFormedNoProxy() types.GomegaMatcher {
	return newMatcher("have a well-formed no_proxy", func(v *view) (answer, error) { return v.judgeNoProxy(nil) })
}

// HaveNoProxyCovering is HaveWellFormedNoProxy, and also wants each holder's program to go direct to all
// the targets, as it reads the value. A target is a host, an address, a CIDR range, or ".domain" for all names under it.
func HaveNoProxyCovering(targets ...string) types.GomegaMatcher {
	return newMatcher("have a no_proxy covering "+list(targets), func(v *view) (answer, error) {
		if len(targets) == 0 {
			return answer{}, errors.New("no targets were given")
		}
		for _, target := range targets {
			if target == "" || strings.ContainsAny(target, ", *") || noproxy.Lint(target).Malformed() {
				return answer{}, fmt.Errorf("%q is not one host, address, range or .domain", target)
			}
		}
		return v.judgeNoProxy(targets)
	})
}

func (v *view) judgeNoProxy(targets []string) (answer, error) {
	last := *v
	last.step = cmp.Or(v.step, v.result.Run.Steps[len(v.result.Run.Steps)-1].Name)
	if err := cmp.Or(last.checkRead(), last.checkAbsence()); err != nil {
		return answer{}, err
	}
	selected := last.selectedHolders()
	readers := readersOf(selected)
	var faults []string
	var faulty []*holders.Holder
	for _, h := range readers {
		if set := rules.NoProxyOf(h); set != nil && set.RunTime {
			return answer{}, errors.New(line(fmt.Sprintf("%s on %s gets its value only at run time", h.Subject(set), h.State.Node)))
		}
		if fault := faultOf(h, targets); fault != "" {
			faults = append(faults, fmt.Sprintf("%s: %s %s", h.State.Node, h.Who(), fault))
			faulty = append(faulty, h)
		}
	}
	faults = append(faults, last.bareServices(selected)...)
	if len(readers)+len(faults) == 0 {
		return answer{}, fmt.Errorf("after step %q, nothing selected is running or sets no_proxy: select the step after which it does", last.step)
	}
	if len(faults) > 0 {
		return answer{false, section("But:", faults) + section(settingsHeading(last.step), settingLines(faulty))}, nil
	}
	return answer{true, last.describeSettings()}, nil
}

// readersOf leaves out the holders that say nothing about how a program routes: a file with no place
// for a no_proxy, and the holders of a service that only repeat its files or its main process.
func readersOf(selected []*holders.Holder) []*holders.Holder {
	decided := map[[2]string]bool{}
	for _, h := range selected {
		if h.Unit != "" && !repeatsAnother(h) {
			decided[[2]string{h.State.Node, h.Unit}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(selected), func(h *holders.Holder) bool {
		return repeatsAnother(h) && (h.Kind == evidence.Config || decided[[2]string{h.State.Node, h.Unit}])
	})
}

// repeatsAnother reports whether the rules judge this holder's no_proxy at another holder.
// A service's main process never counts as a repeat, since it has what the service really got.
func repeatsAnother(h *holders.Holder) bool { return !h.DecidesRoutes() && !h.IsMainProcess() }

func faultOf(h *holders.Holder, targets []string) string {
	lints := rules.Lints{}
	if set := lints.Malformed(h); set != nil {
		return fmt.Sprintf("has a malformed %s: %s", set.Name, lints.Of(h, set).Problems[0].Message)
	}
	if slices.ContainsFunc(h.State.UnitNamed(h.Unit).Stale, func(stale holders.Stale) bool { return stale.Now == h && stale.Certain }) {
		return "was not restarted after " + h.File + " changed"
	}
	if rules.NoProxyOf(h) == nil {
		return "has no no_proxy that it reads"
	}
	if missed := rules.Misses(h, targets); len(missed) > 0 {
		return fmt.Sprintf("misses %s, %s", list(missed), rules.Reading(h))
	}
	return ""
}

// bareServices names the selected services that have no proxy settings. Without it, a no_proxy on one node would hide that another has none.
func (v *view) bareServices(selected []*holders.Holder) []string {
	var bare []string
	for _, snapshot := range v.snapshots {
		for _, service := range snapshot.Services {
			holds := func(h *holders.Holder) bool { return h.State.Node == snapshot.Node && h.Unit == service.Unit }
			if v.picksPrograms() && v.at(snapshot.Step, snapshot.Node) && v.hasActor(snapshot.Node, actorOf(service), nil) && !slices.ContainsFunc(selected, holds) {
				bare = append(bare, fmt.Sprintf("%s: %s has no proxy settings", snapshot.Node, service.Unit))
			}
		}
	}
	return bare
}

// LeaveSettingsAlone succeeds if the selected step would meet expect: {settings: unchanged},
// on the selected node or on all.
func LeaveSettingsAlone() types.GomegaMatcher {
	return newMatcher("leave the proxy settings alone", func(v *view) (answer, error) {
		if v.step == "" || v.picksPrograms() {
			return answer{}, errors.New("select a step, and at most a node besides: In(run).Step(name)")
		}
		in := v.input()
		// With step-failed among them, the failure of another step does not make this one's answer unknown.
		in.Only = []string{rulebook.SettingDrift, rulebook.StepFailed}
		in.Run.Nodes = slices.DeleteFunc(slices.Clone(in.Run.Nodes), func(node evidence.Node) bool { return !v.at(v.step, node.Name) })
		in.Run.Steps = slices.Clone(in.Run.Steps)
		for i, step := range in.Run.Steps {
			if in.Run.Steps[i].Expect = (scenario.Expect{}); step.Name == v.step {
				in.Run.Steps[i].Expect.Settings = scenario.Unchanged
			}
		}
		judged := rules.Judge(in)
		drift := slices.DeleteFunc(judged.Findings, func(f evidence.Finding) bool { return f.Rule != rulebook.SettingDrift })
		if len(drift) > 0 {
			return answer{false, describeFindings(drift)}, nil
		}
		if err := cmp.Or(v.checkRead(), v.checkAbsence()); err != nil {
			return answer{}, err
		}
		if rules.LacksEvidence(judged) {
			return answer{}, missing(judged.Gaps)
		}
		return answer{true, v.describeSettings()}, nil
	})
}
