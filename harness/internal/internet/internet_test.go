package internet

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/proxygate/proxygate/fakeproxy/ca"
	"github.com/proxygate/proxygate/harness/internal/internet/mirror"
	"github.com/proxygate/proxygate/harness/scenario"
)

var node = netip.MustParseAddrPort("10.77.0.11:40000")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is an Internet and a client whose every connection goes to it.
type world struct {
	*Internet
	t         *testing.T
	transport *http.Transport

	mu     sync.Mutex
	events []string
}

func newWorld(t *testing.T, content scenario.Internet, fallback http.RoundTripper) *world {
	t.Helper()
	return newWorldWith(t, Config{Internet: content, Fallback: fallback})
}

func newWorldWith(t *testing.T, config Config) *world {
	t.Helper()
	w, authority := &world{t: t}, must(ca.New("test"))
	note := func(kind string, client netip.AddrPort, url string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if client != node {
			t.Errorf("%s is blamed on %s", url, client)
		}
		w.events = append(w.events, kind+" "+url)
	}
	var err error
	config.CA = authority
	config.Miss = func(client netip.AddrPort, url string) { note("miss", client, url) }
	config.Failed = func(client netip.AddrPort, url string, _ error) { note("failed", client, url) }
	if w.Internet, err = New(config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	w.transport = &http.Transport{
		DialContext:       func(ctx context.Context, _, target string) (net.Conn, error) { return w.Dial(ctx, target, node) },
		TLSClientConfig:   &tls.Config{RootCAs: authority.Pool()},
		ForceAttemptHTTP2: true,
	}
	return w
}

type answer struct {
	status, major int
	size          int64
	body          string
	err           error
}

// ask takes headers as names and values in turn.
func (w *world) ask(method, url string, headers ...string) answer {
	req := must(http.NewRequest(method, url, nil))
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := w.transport.RoundTrip(req)
	if err != nil {
		return answer{err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.ProtoMajor, resp.ContentLength, string(body), err}
}

func (w *world) get(url string) string {
	w.t.Helper()
	got := w.ask("GET", url)
	if got.status != http.StatusOK || got.err != nil {
		w.t.Errorf("%s: %+v", url, got)
	}
	return got.body
}

func (w *world) expectNotFound(urls ...string) {
	w.t.Helper()
	for _, url := range urls {
		if got := w.ask("GET", url); got.status != http.StatusNotFound {
			w.t.Errorf("%s: %+v", url, got)
		}
	}
}

// expectEvents checks the misses and failures since it was last called.
func (w *world) expectEvents(want ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.events, want) {
		w.t.Errorf("got %q, want %q", w.events, want)
	}
	w.events = nil
}

func (w *world) expectMisses(urls ...string) {
	w.t.Helper()
	for _, url := range urls {
		w.expectNotFound(url)
		w.expectEvents("miss " + url)
	}
}

func tempFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFiles(t *testing.T) {
	w := newWorld(t, scenario.Internet{Files: []scenario.File{
		{URL: "https://a.test/v*/tool", Text: "pattern"},
		{URL: "https://a.test/v*", Text: "later pattern"},
		{URL: "https://a.test/v1/tool", Text: "exact"},
		{URL: "https://a.test/v1/tool?os=linux&arch=arm", Text: "query"},
		{URL: "https://a.test/a b", Text: "space"},
		{URL: "http://B.test", Text: "root"},
		{URL: "https://b.test:8443/disk", Path: tempFile(t, []byte("from disk"))},
		{URL: "https://192.0.2.1/", Text: "four"},
		{URL: "https://[2001:db8:0::1]/", Text: "six"},
	}}, nil)
	for url, want := range map[string]string{
		"https://a.test/v1/tool": "exact", "https://A.test.:443/v1/tool?x=1": "exact", "https://a.test/v1/tool?arch=arm&os=linux": "query",
		"https://a.test/v2/x/tool": "pattern", "https://a.test/v2": "later pattern", "https://a.test/a%20b": "space",
		"http://b.test/": "root", "https://b.test:8443/disk": "from disk", "https://192.0.2.1": "four", "https://[2001:db8::1]": "six",
	} {
		if got := w.get(url); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
	for got, want := range map[answer]answer{
		w.ask("HEAD", "https://b.test:8443/disk"):                     {200, 2, 9, "", nil},
		w.ask("GET", "https://b.test:8443/disk", "Range", "bytes=5-"): {206, 2, 4, "disk", nil},
		w.ask("POST", "http://b.test"):                                {200, 1, 4, "root", nil},
	} {
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	w.expectEvents()
	w.expectMisses("http://a.test/v1/tool", "https://b.test/disk", "https://other.test/x?y=1")
	if got, want := w.Endpoints(), []string{"192.0.2.1:443", "[2001:db8::1]:443", "a.test:443", "b.test:80", "b.test:8443"}; !slices.Equal(got, want) {
		t.Errorf("endpoints: %v", got)
	}
}

func TestConnections(t *testing.T) {
	content := scenario.Internet{Files: []scenario.File{{URL: "http://a.test/", Text: "hello"}, {URL: "https://a.test/", Text: "secure"}}}
	w := newWorld(t, content, nil)
	if _, err := w.Dial(t.Context(), "a.test:22", node); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("a port with nothing behind it: %v", err)
	}

	conn := must(w.Dial(t.Context(), "a.test:80", node))
	defer conn.Close()
	fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
	if err := conn.(*net.UnixConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	if got := string(must(io.ReadAll(conn))); !strings.HasSuffix(got, "\r\n\r\nhello") {
		t.Errorf("with no Host, after a half-close: %q", got)
	}

	w.transport.ForceAttemptHTTP2 = false
	if got := w.ask("GET", "https://a.test/"); got.major != 1 || got.body != "secure" {
		t.Errorf("HTTP/1.1 over TLS: %+v", got)
	}

	silent := must(w.Dial(t.Context(), "a.test:443", node))
	defer silent.Close()
	w.Close()
	if _, err := silent.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("a silent connection after Close: %v", err)
	}
	if _, err := w.Dial(t.Context(), "a.test:80", node); !errors.Is(err, net.ErrClosed) {
		t.Errorf("dialling after Close: %v", err)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestFallback(t *testing.T) {
	recorded := must(mirror.Open(t.TempDir(), mirror.Options{}))
	for _, url := range []string{"https://a.test/own", "https://a.test:5000/a%2Fb?v=1"} {
		if err := recorded.Put(url, nil, strings.NewReader("recorded")); err != nil {
			t.Fatal(err)
		}
	}
	content := scenario.Internet{Files: []scenario.File{{URL: "https://a.test/own", Text: "own"}}}
	w := newWorld(t, content, roundTripper(func(r *http.Request) (*http.Response, error) {
		switch r.URL.Path {
		case "/remote-miss":
			return &http.Response{StatusCode: http.StatusBadGateway, Header: http.Header{mirror.MissHeader: {"1"}}, Body: http.NoBody}, nil
		case "/error":
			return nil, errors.New("the blob is damaged")
		case "/cut":
			body := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))
			return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: io.NopCloser(body)}, nil
		}
		return recorded.RoundTrip(r)
	}))
	if got := w.get("https://a.test/own") + " " + w.get("https://a.test:5000/a%2Fb?v=1"); got != "own recorded" {
		t.Errorf("got %q", got)
	}
	if got := w.ask("HEAD", "https://a.test:5000/a%2Fb?v=1"); got.size != 8 {
		t.Errorf("HEAD: %+v", got)
	}
	w.expectMisses("https://a.test/none", "https://a.test/remote-miss")
	if got := w.ask("GET", "http://a.test/error"); got.status != 502 || !strings.Contains(got.body, "damaged") {
		t.Errorf("an error: %+v", got)
	}
	if got := w.ask("GET", "https://a.test/cut"); got.err == nil {
		t.Errorf("a broken body looks whole: %+v", got)
	}
	w.expectEvents("failed http://a.test/error", "failed https://a.test/cut")
}

func TestEveryFaultInTheContentIsReportedAtOnce(t *testing.T) {
	junk, repository := tempFile(t, []byte("junk")), "http://a.test"
	_, err := New(Config{CA: must(ca.New("test")), Internet: scenario.Internet{
		Files:  []scenario.File{{URL: "ftp://a.test"}, {URL: repository, Path: junk + "-not"}, {URL: repository, Path: os.DevNull}},
		Images: []scenario.Image{{Name: "a.test/b", Path: junk}, {Name: "a.test/b@sha256:00"}},
		Packages: []scenario.Package{
			{Repository: repository, Path: junk}, {Repository: repository, Format: "apk"}, {Repository: repository, Format: "rpm", Path: junk},
			{Repository: repository, Name: "twice"}, {Repository: repository + "/", Name: "twice", Version: "1.0"},
			{Repository: repository, Name: "a\nb"}, {Repository: repository, Name: "c", Files: map[string]string{"etc/c": ""}},
		},
	}})
	for _, want := range []string{
		"not an http or https URL", "no such file", "not a regular file", "docker save", "digest",
		"not a Debian package", `"apk"`, "only generated", "given twice", "not a package name", "absolute path",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}

func TestRewritePaths(t *testing.T) {
	content := scenario.Internet{Files: []scenario.File{{Path: "f"}, {}}, Images: []scenario.Image{{Path: "i"}}, Packages: []scenario.Package{{Path: "p"}}}
	moved := RewritePaths(content, func(path string) string { return "/" + path })
	if got := moved.Files[0].Path + moved.Files[1].Path + moved.Images[0].Path + moved.Packages[0].Path; got != "/f/i/p" || content.Files[0].Path != "f" {
		t.Errorf("got %q, and the original has %q", got, content.Files[0].Path)
	}
}
