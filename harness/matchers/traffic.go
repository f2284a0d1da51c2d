package matchers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onsi/gomega/types"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/report/flowview"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/scenario"
)

// UseProxy succeeds if a selected program sent anything to the proxy, whatever the proxy answered.
func UseProxy() types.GomegaMatcher {
	return newMatcher("use the proxy", func(v *view) (answer, error) { return v.findFlows(evidence.Proxied, "") })
}

// UseProxyFor is UseProxy for one target: a glob for a host or for host:port.
func UseProxyFor(target string) types.GomegaMatcher {
	return routeMatcher("use the proxy for "+target, evidence.Proxied, target)
}

// DialDirectly succeeds if a selected program opened a connection of its own to a
// target, as it should to the intranet. The target is as for UseProxyFor.
func DialDirectly(target string) types.GomegaMatcher {
	return routeMatcher("dial "+target+" directly", evidence.Direct, target)
}

func routeMatcher(claim string, route evidence.Route, target string) types.GomegaMatcher {
	return newMatcher(claim, func(v *view) (answer, error) {
		if target == "" {
			return answer{}, errors.New("the target is empty")
		}
		return v.findFlows(route, target)
	})
}

// Bypass succeeds if a selected program broke the rule bypass, even where the scenario turns that off.
func Bypass() types.GomegaMatcher {
	return newMatcher("bypass the proxy", func(v *view) (answer, error) {
		if err := v.checkHasTraffic(); err != nil {
			return answer{}, err
		}
		found, err := v.bypasses(v.hasFlow)
		if err != nil || len(found) > 0 {
			return answer{true, describeFindings(found)}, err
		}
		if found, err = v.bypasses(v.mayHaveFlow); err != nil || len(found) > 0 {
			return answer{details: describeFindings(found)}, cmp.Or(err, errNameless)
		}
		if err := v.checkAbsence(); err != nil {
			return answer{}, err
		}
		var own flowList
		err = v.eachFlow(func(flow *evidence.Flow) {
			if v.hasFlow(flow) {
				own.add(flow)
			}
		})
		return answer{details: own.section("Its flows:", "It opened no connection.")}, err
	})
}

// bypasses has the rules judge some of the flows.
func (v *view) bypasses(keep func(*evidence.Flow) bool) (found []evidence.Finding, err error) {
	in := v.input()
	in.Only = []string{rulebook.Bypass}
	in.Flows = func(yield func(evidence.Flow, error) bool) {
		more := true
		err = v.eachFlow(func(flow *evidence.Flow) {
			if more && flow.Route == evidence.Direct && keep(flow) {
				more = yield(*flow, nil)
			}
		})
	}
	found = rules.Judge(in).Findings
	return found, err
}

var errNameless = errors.New("a flow fits, but its process is not known, so it may or may not be a selected one")

// mayHaveFlow reports whether a flow is left out only because it is not known who opened it.
func (v *view) mayHaveFlow(flow *evidence.Flow) bool {
	return flow.Exe == "" && !v.hasFlow(flow) && v.at(flow.Step, cmp.Or(flow.Node, v.node))
}

// checkHasTraffic refuses a selection that no flow could ever match.
func (v *view) checkHasTraffic() error {
	byProgram := func(c scenario.Component) bool { return c.Name == v.component && c.Match.File == "" }
	if v.match.File != "" || v.component != "" && !slices.ContainsFunc(v.result.Scenario.Components, byProgram) {
		return errors.New("the selection is by file, and traffic has no file: select a unit, exe or pod, or use HaveProxySettings")
	}
	return nil
}

// findFlows looks for the selected flows on a route, to a target unless that is empty.
func (v *view) findFlows(route evidence.Route, target string) (answer, error) {
	if err := v.checkHasTraffic(); err != nil {
		return answer{}, err
	}
	var found, nameless, otherRoute, otherTargets, otherPrograms flowList
	hosts := map[string]bool{}
	err := v.eachFlow(func(flow *evidence.Flow) {
		hosts[zone.Host(flow.Target)] = true
		own, there := v.hasFlow(flow), reaches(flow, target)
		switch {
		case own && there && flow.Route == route:
			found.add(flow)
		case own && there:
			otherRoute.add(flow)
		case own:
			otherTargets.add(flow)
		case there && flow.Route == route && v.mayHaveFlow(flow):
			nameless.add(flow)
		case there && target != "":
			otherPrograms.add(flow)
		}
	})
	switch {
	case err != nil:
		return answer{}, err
	case found.total > 0:
		return answer{true, found.section("It did:", "") + v.describeSettings()}, nil
	case nameless.total > 0:
		return answer{details: nameless.section("It may have opened these flows:", "")}, errNameless
	}
	if err := v.checkAbsence(); err != nil {
		return answer{}, err
	}

	details := otherRoute.section("It took the other route:", "")
	if details == "" {
		details = otherTargets.section("Its flows:", "It opened no connection.") + otherPrograms.section("Other flows to that target:", "")
	}
	a := answer{details: details + v.describeSettings()}
	if target != "" && otherRoute.total+otherPrograms.total == 0 && !v.ifAny {
		delete(hosts, "")
		return a, fmt.Errorf("nothing in the run tried to reach %s, by either route\nThe hosts that were tried: %s\n"+
			"If it is spelt right and may stay untried, add IfAny() to the selection", target, list(slices.Sorted(maps.Keys(hosts))))
	}
	return a, nil
}

// reaches also goes by the address that a direct connection dialled for a name.
func reaches(flow *evidence.Flow, target string) bool {
	filter := flowview.Filter{Target: target}
	return filter.Matches(*flow) || flow.Address != "" && filter.Matches(evidence.Flow{Target: flow.Address})
}
