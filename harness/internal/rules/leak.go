package rules

import (
	"fmt"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// judgeLeaks is the rule proxy-leak.
func (j *judge) judgeLeaks(s *holders.State) {
	for _, h := range s.All {
		if !h.Forbidden() {
			continue
		}
		for _, set := range h.Effective() {
			// A no_proxy is pointed at only if no line names a proxy.
			if holders.IsNoProxy(set) && h.FirstProxy() != nil {
				continue
			}
			id := identifySetting(rulebook.ProxyLeak, h, set)
			id.Component, id.Unit = h.Component.Name, h.Unit
			if (h.Pod != "" || h.Kind == evidence.Manifest) && id.File != "" {
				// A pod and its manifest are one leak, though two components may match them.
				id.Component = ""
			}
			found := j.found.addOnce(id, s, func() evidence.Finding { return describeLeak(h, set) })
			found.addCauses(strings.ToLower(set.Name))
			for _, name := range h.Names() {
				found.addVariables(strings.ToLower(name))
			}
		}
	}
}

func describeLeak(h *holders.Holder, set *evidence.Setting) evidence.Finding {
	f := pointAt(h, set)
	f.Message = fmt.Sprintf("%s has %s, but the component %q must have no proxy setting", h.Who(), phrase.List(h.Names()), h.Component.Name)
	f.Hint = "Remove the setting, and restart what read it."
	switch {
	case h.Kind == evidence.Manifest:
		f.Hint = "Run the tool that writes this manifest with no proxy variables, or with empty ones: kubeadm copies them from its own environment."
	case h.Kind == evidence.UnitFiles && holders.ConfiguresSystemd(set.File):
		f.Hint = "DefaultEnvironment= reaches every service. Give the proxy in a drop-in to the services that need it, then run systemctl daemon-reexec."
	case h.IsProcess() && h.Unit == "" && h.Pod == "":
		f.Hint = "Give the proxy only to the commands that fetch from outside, not to a whole play or script."
	}
	return f
}
