package fakeproxy_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/proxygate/proxygate/fakeproxy"
)

func TestOddOrigins(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
	for name, c := range map[string]struct {
		replies []string // on each connection, before it is closed
		status  int
		dials   int32 // for three requests
	}{
		"keeps alive":         {[]string{ok, ok, ok}, 200, 1},
		"hangs up when idle":  {[]string{ok}, 200, 3},
		"says 408 when idle":  {[]string{ok, "HTTP/1.1 408 Bye\r\nConnection: close\r\n\r\n"}, 200, 3},
		"sends too much":      {[]string{ok + "HTTP/1.1 418 Stray\r\n\r\n", ok}, 200, 3},
		"sends early hints":   {[]string{"HTTP/1.1 103 Early Hints\r\n\r\n" + ok}, 200, 3},
		"ends by closing":     {[]string{"HTTP/1.0 200 OK\r\n\r\nok"}, 200, 3},
		"is not HTTP":         {[]string{"220 ready\r\n"}, 502, 3},
		"has no real status":  {[]string{"HTTP/1.1 099 What\r\n\r\n"}, 502, 3},
		"upgrades unasked":    {[]string{"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"}, 502, 3},
		"has an endless head": {[]string{"HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", 2<<20) + "\r\n\r\n"}, 502, 3},
		"says nothing at all": {nil, 502, 3},
	} {
		t.Run(name, func(t *testing.T) {
			var dials atomic.Int32
			w := newWorld(t, fakeproxy.Config{Dial: fakeproxy.DialTo(serveTCP(t, func(conn net.Conn) {
				dials.Add(1)
				in := bufio.NewReader(conn)
				for _, reply := range c.replies {
					if _, err := http.ReadRequest(in); err == nil {
						_, _ = io.WriteString(conn, reply)
					}
				}
			}))})
			for n := 1; n <= 3; n++ {
				if status, body, err := w.get("http://a.test"); status != c.status || status == 200 && body != "ok" {
					t.Errorf("request %d: %d %.40q %v", n, status, body, err)
				}
				w.ended(n)
			}
			if dials.Load() != c.dials {
				t.Errorf("%d connections, want %d", dials.Load(), c.dials)
			}
		})
	}
}
