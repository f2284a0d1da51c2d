package fakeproxy_test

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/fakeproxy"
)

func TestAuth(t *testing.T) {
	const password = `p@ss:w/rd %41#é`
	for address, target := range map[string]string{"http://a.test": "a.test:80", "https://a.test": "a.test:443"} {
		w := newWorld(t, fakeproxy.Config{Auth: &fakeproxy.Auth{User: "ci", Password: password}})
		if out, _ := w.curl(internetCA, address); out != "hello from a.test" {
			t.Errorf("got %q", out)
		}
		w.expect(1, target, 200, "")
		w.curl(internetCA, "-x", w.addr(), address)
		w.expect(2, target, 407, fakeproxy.AuthMissing)
		w.curl(internetCA, "-x", w.addr(), "-U", "ci:guess", address)
		w.expect(3, target, 407, fakeproxy.AuthWrong)

		// This client sends nothing until it has seen a proper challenge.
		if out, _ := w.curl(internetCA, "--proxy-anyauth", address); out != "hello from a.test" {
			t.Errorf("after a challenge: %q", out)
		}
		w.expect(4, target, 407, fakeproxy.AuthMissing)
		w.expect(5, target, 200, "")

		undecoded := base64.StdEncoding.EncodeToString([]byte(url.UserPassword("ci", password).String()))
		w.send("CONNECT a.test:443 HTTP/1.1\r\nProxy-Authorization: Basic " + undecoded + "\r\n\r\n")
		if x := w.ended(6); !strings.Contains(x.Detail, "percent-encoded") {
			t.Errorf("got %+v", x)
		}
		if record := fmt.Sprint(w.Exchanges()); strings.Contains(record, "guess") || strings.Contains(record, "p@ss") {
			t.Errorf("a password is in %s", record)
		}
	}
}

func TestLists(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{Allow: []string{"*.Good.test"}, Deny: []string{"bad.good.test"}, ConnectPorts: []int{443}})
	for i, c := range []struct {
		url, target string
		status      int
		problem     fakeproxy.Problem
	}{
		{"http://a.good.test", "a.good.test:80", 200, ""},
		{"https://a.good.test", "a.good.test:443", 200, ""},
		{"http://other.test", "other.test:80", 403, fakeproxy.Denied},
		{"https://other.test", "other.test:443", 403, fakeproxy.Denied},
		{"http://BAD.good.test.", "bad.good.test:80", 403, fakeproxy.Denied},
		{"https://a.good.test:25", "a.good.test:25", 403, fakeproxy.PortDenied},
	} {
		if out, status := w.curl(internetCA, c.url); (status == 0) != (c.status == 200) || status != 0 && !strings.Contains(out, "403") {
			t.Errorf("%s: %d %q", c.url, status, out)
		}
		w.expect(i+1, c.target, c.status, c.problem)
	}
}

func TestEveryMistakeInAConfigIsNamed(t *testing.T) {
	_, err := fakeproxy.New(fakeproxy.Config{
		Auth: &fakeproxy.Auth{User: "a:b"}, Allow: []string{"http://a.test"}, Deny: []string{"a.test:80"}, ConnectPorts: []int{70000},
		Upstream: &url.URL{Scheme: "socks5", Host: "a.test"},
		Faults:   []fakeproxy.Fault{{Host: "a.test"}, {Status: 200}, {Delay: -1}},
	})
	for _, want := range []string{"colon", "allow:", "deny:", "70000", "upstream", "fault 1 does nothing", "fault 2: status", "fault 3: a number"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in %v", want, err)
		}
	}
}
