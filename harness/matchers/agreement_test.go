package matchers_test

import (
	"testing"

	. "github.com/proxygate/proxygate/harness/matchers"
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
