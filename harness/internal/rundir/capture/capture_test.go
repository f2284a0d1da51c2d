package capture

import (
	"reflect"
	"testing"
	"time"

	"github.com/proxygate/proxygate/fakeproxy"
	"github.com/proxygate/proxygate/harness/evidence"
)

func TestFlow(t *testing.T) {
	now := time.Now().UTC()
	got := Flow(fakeproxy.Exchange{
		Time: now, Step: "deploy", Target: "a.test:80", Method: "PUT", URL: "http://a.test/", UserAgent: "tool", Status: 200,
		Sent: 1, Received: 2, Duration: 1500 * time.Microsecond, Unfinished: true, Problem: fakeproxy.Injected, Detail: "why",
	})
	want := evidence.Flow{
		Time: now, Route: evidence.Proxied, Step: "deploy", Target: "a.test:80", Method: "PUT", URL: "http://a.test/", UserAgent: "tool", Status: 200,
		Sent: 1, Received: 2, Millis: 1.5, Open: true, Problem: evidence.Injected, Detail: "why",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestProblemsHaveTheSameNames(t *testing.T) {
	for problem, want := range map[fakeproxy.Problem]evidence.Problem{
		fakeproxy.AuthMissing: evidence.AuthMissing, fakeproxy.AuthWrong: evidence.AuthWrong, fakeproxy.CARejected: evidence.CARejected,
		fakeproxy.Denied: evidence.Denied, fakeproxy.PortDenied: evidence.PortDenied, fakeproxy.Injected: evidence.Injected,
		fakeproxy.Unreachable: evidence.Unreachable, fakeproxy.NoHost: evidence.NoHost, fakeproxy.TLSOnPlainPort: evidence.TLSOnPlainPort,
		fakeproxy.PlainOnTLSPort: evidence.PlainOnTLSPort, fakeproxy.OriginForm: evidence.OriginForm, fakeproxy.Stalled: evidence.Stalled,
		fakeproxy.HeaderTooLarge: evidence.HeaderTooLarge, fakeproxy.Malformed: evidence.Malformed,
	} {
		if got := Flow(fakeproxy.Exchange{Problem: problem}).Problem; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
