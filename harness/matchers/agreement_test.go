package matchers_test

import (
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	. "github.com/proxygate/proxygate/harness/matchers"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestMatchersAndRulesAgreeOnAServiceThatWasNotRestarted(t *testing.T) {
	const lacksN2 = "localhost,n1,10.77.0.0/24,corp.test"
	for _, row := range []struct {
		name, inFiles, inProcess string
		// rule is what the rules then report, if the matcher is to fail.
		rule string
	}{
		{"both cover the node", exempt, exempt, ""},
		{"the next start loses the node", lacksN2, exempt, "no-proxy-incomplete"},
		{"the running process never got the node", exempt, lacksN2, "setting-ineffective"},
	} {
		result := told(t, func(s *story) { s.configure("upgrade/n1", "go", row.inFiles, row.inProcess) })
		covers, err := HaveNoProxyCovering("n2").Match(In(result).Unit("runtime"))
		if err != nil || covers != (row.rule == "") {
			t.Errorf("%s: the matcher says %t, %v", row.name, covers, err)
		}
		agreed, err := Pass().Match(result)
		if row.rule != "" {
			agreed, err = HaveFinding(row.rule).Match(result)
		}
		if err != nil || !agreed {
			t.Errorf("%s: the rules say %s, %v", row.name, result, err)
		}
	}
}

func TestMatchersAndRulesAgreeOnADaemonThatIsOlderThanItsConfiguration(t *testing.T) {
	const file = "/etc/runtime/daemon.json"
	result := told(t, func(s *story) {
		s.hold("upgrade/n1", evidence.Holder{
			Kind: evidence.Config, File: file, Actor: evidence.Actor{Unit: runtimeUnit.Unit}, Client: "go", Settings: variables(file, exempt+",n3"),
		})
	})
	covers, err := HaveNoProxyCovering("n2").Match(In(result).Unit("runtime"))
	reported, _ := HaveFinding("setting-ineffective").Match(result)
	if err != nil || covers || !reported {
		t.Errorf("the matcher says %t, %v; the rules say %s", covers, err, result)
	}
}

func TestMatchersAndRulesAgreeOnAComponentsClient(t *testing.T) {
	// Go matches the nodes' addresses with the range in their no_proxy, and urllib does not.
	for client, sound := range map[string]bool{"go": true, "urllib": false} {
		result := told(t, func(s *story) { s.sc.Components[0].Client = client })
		covers, err := HaveNoProxyCovering("10.77.0.12").Match(In(result).Component("runtime"))
		reported, _ := HaveFinding("no-proxy-incomplete").Match(result)
		if err != nil || covers != sound || reported == sound {
			t.Errorf("%s: the matcher says %t, %v; the rules say %s", client, covers, err, result)
		}
	}
}

func TestMatchersAndRulesAgreeOnAConfiguredComponent(t *testing.T) {
	for _, bare := range []bool{false, true} {
		result := told(t, func(s *story) {
			if s.sc.Components[0].Proxy = scenario.Configured; bare {
				s.after["deploy/n2"].Holders, s.after["upgrade/n2"].Holders = nil, nil
			}
		})
		runtime := In(result).Component("runtime").Node("n2")
		has, err := HaveProxySettings().Match(runtime)
		reported, _ := HaveFinding("proxy-unconfigured").Match(runtime)
		if err != nil || has == bare || reported != bare {
			t.Errorf("bare: %t: the matcher says %t, %v; the rules say %s", bare, has, err, result)
		}
	}
}

func TestAMatcherCannotTellWhatARunTimeValueCovers(t *testing.T) {
	const file = "/etc/kubernetes/addons/app.yaml"
	result := told(t, func(s *story) {
		settings := variables(file, "n1,$(PEER)")
		settings[1].RunTime = true
		s.hold("upgrade/n1", evidence.Holder{Kind: evidence.Manifest, File: file, Settings: settings})
	})
	if _, err := HaveNoProxyCovering("n2").Match(In(result).File(file)); err == nil || !strings.Contains(err.Error(), "only at run time") {
		t.Errorf("got %v", err)
	}
}
