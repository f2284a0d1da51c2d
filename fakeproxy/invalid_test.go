package fakeproxy_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/proxygate/proxygate/fakeproxy"
)

const goodRequest = "HEAD http://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n"

var invalidRequests = []struct {
	text, target string
	status       int
	problem      fakeproxy.Problem
}{
	{"CONNECT :443 HTTP/1.1\r\n\r\n", "", 400, fakeproxy.NoHost},
	{"CONNECT  HTTP/1.1\r\n\r\n", "", 400, fakeproxy.NoHost},
	{"CONNECT HTTP/1.1\r\n\r\n", "", 400, fakeproxy.NoHost},
	{"CONNECT / HTTP/1.1\r\nHost: \r\n\r\n", "", 400, fakeproxy.NoHost},
	{"GET http:///x HTTP/1.1\r\nHost: a.test\r\n\r\n", "", 400, fakeproxy.NoHost},
	{"CONNECT a.test HTTP/1.1\r\n\r\n", "", 400, fakeproxy.Malformed},
	{"CONNECT a.test:99999 HTTP/1.1\r\n\r\n", "", 400, fakeproxy.Malformed},
	{"GET /x HTTP/1.1\r\nHost: a.test\r\n\r\n", "", 400, fakeproxy.OriginForm},
	{"OPTIONS * HTTP/1.1\r\nHost: a.test\r\n\r\n", "", 400, fakeproxy.OriginForm},
	{"GET http://a.test/ HTTP/1.1\r\nX: " + strings.Repeat("x", 100<<10) + "\r\n\r\n", "a.test:80", 431, fakeproxy.HeaderTooLarge},
	{"GET http://a.test/ HTTP/1.1\r\nno colon\r\n\r\n", "a.test:80", 400, fakeproxy.Malformed},
	{"GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\nExpect: wonders\r\n\r\n", "a.test:80", 417, fakeproxy.Malformed},
	{"SSH-2.0-OpenSSH_9.2\r\n", "", 400, fakeproxy.Malformed},
	{"\x05\x01\x00", "", 400, fakeproxy.Malformed},
	{"\x16\x03\x01\x02\x00", "", 400, fakeproxy.TLSOnPlainPort},
}

func TestInvalidRequestsAreNamedAndSurvived(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{})
	for i, c := range invalidRequests {
		if head := readHead(w.send(c.text)); !strings.HasPrefix(head, fmt.Sprint("HTTP/1.1 ", c.status)) {
			t.Errorf("%.40q was answered with %q", c.text, head)
		}
		w.expect(2*i+1, c.target, c.status, c.problem)
		readHead(w.send(goodRequest))
		w.expect(2*i+2, "a.test:80", 200, "")
	}
}

func TestInvalidRequestAfterAGoodOne(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{})
	if reply := string(must(io.ReadAll(w.send(goodRequest + "nonsense\r\n\r\n")))); !strings.Contains(reply, "400 Bad Request") {
		t.Errorf("got %q", reply)
	}
	w.expect(1, "a.test:80", 200, "")
	w.expect(2, "", 400, fakeproxy.Malformed)
}

func TestCurlSpeakingTLSToThePlainPort(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{})
	if out, status := w.curl(internetCA, "-x", "https://"+w.addr(), "http://a.test"); status != 35 {
		t.Errorf("curl: %d %q", status, out)
	}
	w.expect(1, "", 400, fakeproxy.TLSOnPlainPort)
}

func TestStalls(t *testing.T) {
	for name, c := range map[string]struct {
		text, target string
		status       int
	}{
		"silent":    {"", "", 408},
		"head":      {"GET http://a.test/ HTTP/1.1\r\nHo", "a.test:80", 408},
		"body":      {"POST http://a.test/echo HTTP/1.1\r\nHost: a.test\r\nContent-Length: 9\r\n\r\nabc", "a.test:80", 400},
		"handshake": {"CONNECT a.test:443 HTTP/1.1\r\n\r\n\x16\x03", "a.test:443", 200},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, fakeproxy.Config{StallTimeout: 200 * time.Millisecond, Intercept: intercept})
			must(io.ReadAll(w.send(c.text)))
			w.expect(1, c.target, c.status, fakeproxy.Stalled)
		})
	}
}

func TestHalfAHeadIsRecordedButSilenceIsNot(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{})
	_ = w.send("").Close()
	w.send("")
	_ = w.send("CONNECT b.test:443 HTTP/1.1\r\n").Close()
	w.expect(1, "b.test:443", 400, fakeproxy.Malformed)
	idle := w.send(goodRequest)
	readHead(idle)
	_ = w.Close()
	if all := w.Exchanges(); len(all) != 2 {
		t.Errorf("got %+v", all)
	}
}

func FuzzAnyBytesAreSurvived(f *testing.F) {
	for _, c := range invalidRequests {
		f.Add(c.text[:min(len(c.text), 200)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		w := &world{fakeproxy.NewServer(fakeproxy.Config{}), t}
		conn := w.send(text)
		_ = conn.CloseWrite()
		_, _ = io.ReadAll(conn)
		_ = w.Close()
		if strings.Trim(text, "\r\n") != "" && len(w.Exchanges()) == 0 {
			t.Error("nothing was recorded")
		}
	})
}

// http.Server's watch for a hang-up races with the handler, and its end must not pass for a stall.
func TestQuickAnswersAreNotInvalid(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{Deny: []string{"*"}})
	conn := w.send("")
	for range 2000 {
		must(io.WriteString(conn, goodRequest))
		if head := readHead(conn); !strings.HasPrefix(head, "HTTP/1.1 403") {
			t.Fatalf("got %q", head)
		}
	}
	if n := len(w.Exchanges()); n != 2000 {
		t.Errorf("%d exchanges", n)
	}
}
