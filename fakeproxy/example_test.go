package fakeproxy_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/proxygate/proxygate/fakeproxy"
)

func hello(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, "hello from ", r.Host) }

func Example() {
	origin := httptest.NewServer(http.HandlerFunc(hello))
	defer origin.Close()

	proxy := fakeproxy.NewServer(fakeproxy.Config{Dial: fakeproxy.DialTo(origin.Listener.Addr())})
	defer proxy.Close()

	resp, err := proxy.Client().Get("http://dl.example.test/tool")
	if err != nil {
		log.Fatal(err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	fmt.Println(string(body))
	for _, x := range proxy.Exchanges() {
		fmt.Println(x.Method, x.Target, x.Status)
	}
	// Output:
	// hello from dl.example.test
	// GET dl.example.test:80 200
}

// A fault tests a client's retries: here the first two requests fail.
func ExampleFault() {
	origin := httptest.NewServer(http.HandlerFunc(hello))
	defer origin.Close()

	proxy := fakeproxy.NewServer(fakeproxy.Config{
		Dial:   fakeproxy.DialTo(origin.Listener.Addr()),
		Faults: []fakeproxy.Fault{{Host: "*.example.test", Count: 2, Status: http.StatusServiceUnavailable}},
	})
	defer proxy.Close()

	for range 3 {
		resp, err := proxy.Client().Get("http://dl.example.test/tool")
		if err != nil {
			log.Fatal(err)
		}
		_ = resp.Body.Close()
		fmt.Println(resp.Status)
	}
	// Output:
	// 503 Service Unavailable
	// 503 Service Unavailable
	// 200 OK
}

// With no Dial the proxy reaches nothing, but still shows what a client wanted.
func ExampleNewServer() {
	proxy := fakeproxy.NewServer(fakeproxy.Config{})
	defer proxy.Close()

	if resp, err := proxy.Client().Get("https://registry.example.test/v2/"); err == nil {
		_ = resp.Body.Close()
	}
	x := proxy.Exchanges()[0]
	fmt.Println(x.Method, x.Target, x.Status, x.Problem)
	// Output: CONNECT registry.example.test:443 502 unreachable
}
