package rules

import "github.com/proxygate/proxygate/harness/internal/policy/zone"

// noteHiddenHosts says when the proxy's allow or deny list was not tried on every host that the deploy needs.
func (j *judge) noteHiddenHosts() {
	why := zone.HiddenHosts(j.Scenario, j.Run)
	if why != "" && len(j.Scenario.Proxy.Allow)+len(j.Scenario.Proxy.Deny) > 0 {
		j.notes = append(j.notes, "proxy.allow and proxy.deny may not have been checked against every host: "+why)
	}
}
