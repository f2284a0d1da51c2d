package standin

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/launcher"
	"github.com/proxygate/proxygate/harness/scenario"
)

type outcome struct {
	status         int
	stdout, stderr string
	report         wire.StandInReport
}

func call(ctx context.Context, s scenario.StandIn, args string, environ ...string) (o outcome) {
	var stdout, stderr strings.Builder
	p := program{
		Call: launcher.Call{Name: "tool", Client: s.Client, Args: strings.Fields(args)}, declared: s, environ: environ, stdout: &stdout, stderr: &stderr,
		report: func(report wire.StandInReport) error { o.report = report; return nil },
	}
	o.status = p.run(ctx)
	o.stdout, o.stderr = stdout.String(), stderr.String()
	return o
}

func TestAnswersByArgument(t *testing.T) {
	s := scenario.StandIn{Version: "tool 1.2", Answers: []scenario.Answer{
		{Args: "-v", Print: "verbose"}, {Args: "get *", Print: "got {{last}}"}, {Args: "*--fail*", Exit: 3}, {Args: "bad", Print: "{{option}}"},
	}}
	for args, want := range map[string]string{
		"--version": "0 tool 1.2\n", "version": "0 tool 1.2\n", "-v": "0 verbose\n", "get a b": "0 got b\n", "get": "0 got get\n", "run --fail now": "3 ",
		"completion bash": "0 ",
	} {
		if o := call(t.Context(), s, args); fmt.Sprint(o.status, " ", o.stdout) != want || o.report.Unanswered || o.report.StandIn != "tool" {
			t.Errorf("%s: got %+v, want %q", args, o, want)
		}
	}
	if o := call(t.Context(), s, "getter x"); o.status == 0 || !o.report.Unanswered || !slices.Equal(o.report.Args, []string{"getter", "x"}) {
		t.Errorf("a call with no answer: %+v", o)
	}
	if o := call(t.Context(), s, "bad"); o.status == 0 || o.report.Problem == "" {
		t.Errorf("a template that fails: %+v", o)
	}
}

func TestTemplates(t *testing.T) {
	dir := t.TempDir()
	config := filepath.Join(dir, "config")
	text := "# server: no\ncluster:\n  server: https://lb:6443\n- name = 'a b'\n" + `{"proxies": {"http-proxy": "http://p:1", "no-proxy": "a,b"}}`
	if err := os.WriteFile(config, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	host, _ := os.Hostname()
	for template, want := range map[string]string{
		`{{proxy_variables}}`: "HTTP_PROXY=http://p\nno_proxy=n1",
		`{{range $name, $value := proxy_variables}}{{$name}}:{{$value}};{{end}}`: "HTTP_PROXY:http://p;no_proxy:n1;",
		`{{env "TOKEN"}} {{node}} {{option "n"}}{{option "absent"}}`:             "t " + host + " 2",
		`{{field (option "config") "server"}}`:                                   "https://lb:6443",
		`{{field (option "config") "name"}}`:                                     "a b",
		`{{field (option "config") "no-proxy"}}`:                                 "a,b",
		`[{{field (option "config") "proxy"}}{{field "/none" "server"}}]`:        "[]",
	} {
		written := filepath.Join(dir, "new", "file")
		s := scenario.StandIn{Answers: []scenario.Answer{{Write: map[string]string{written: template}}}}
		o := call(t.Context(), s, "--config "+config+" -n=2", "HTTP_PROXY=http://p", "no_proxy=n1", "https_proxy=", "TOKEN=t")
		if got, _ := os.ReadFile(written); string(got) != want {
			t.Errorf("%s gives %q, want %q (%+v)", template, got, want, o)
		}
	}
}

func TestRequestsTakeTheNamedClientsRoute(t *testing.T) {
	answering := func(text string) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, text+r.Header.Get("Proxy-Authorization"))
		}))
		t.Cleanup(server.Close)
		return server
	}
	origin, proxy := answering("direct").URL, answering("proxied").URL
	for _, c := range []struct {
		client, want string
		environ      []string
		overrides    map[string]string
	}{
		{client: "curl", want: "direct"},
		{client: "curl", want: "proxied", environ: []string{"http_proxy=" + proxy}},
		{client: "curl", want: "direct", environ: []string{"HTTP_PROXY=" + proxy}},
		{client: "urllib", want: "proxied", environ: []string{"HTTP_PROXY=" + proxy}},
		{client: "go", want: "direct", environ: []string{"http_proxy=" + proxy}}, // Go exempts loopback.
		{client: "curl", want: "direct", environ: []string{"http_proxy=" + proxy, "no_proxy=127.0.0.0/8"}},
		{client: "wget", want: "proxied", environ: []string{"http_proxy=" + proxy, "no_proxy=127.0.0.0/8"}},
		{client: "curl", want: "proxiedBasic dTpwQHc=", environ: []string{"http_proxy=" + strings.Replace(proxy, "//", "//u:p%40w@", 1)}},
		{client: "curl", want: "proxied", overrides: map[string]string{"http_proxy": proxy}},
		{client: "curl", want: "proxied", environ: []string{"http_proxy=" + proxy}, overrides: map[string]string{"http_proxy": `{{env "NONE"}}`}},
	} {
		saved := filepath.Join(t.TempDir(), "saved")
		s := scenario.StandIn{Client: c.client, Env: c.overrides, Answers: []scenario.Answer{{Download: map[string]string{saved: origin}}}}
		o := call(t.Context(), s, "", c.environ...)
		if got, _ := os.ReadFile(saved); string(got) != c.want {
			t.Errorf("%+v: got %q, %+v", c, got, o)
		}
	}
}

func TestAFailedRequestEndsACommandButNotAService(t *testing.T) {
	missing := httptest.NewServer(http.NotFoundHandler())
	defer missing.Close()
	socket := filepath.Join(t.TempDir(), "notify")
	systemd, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer systemd.Close()
	t.Setenv("NOTIFY_SOCKET", socket)
	s := scenario.StandIn{Client: "go", Answers: []scenario.Answer{
		{Args: "get", Fetch: []string{missing.URL}, Print: "done"},
		{Args: "ask", Contact: []string{missing.URL}, Print: "done"},
		{Args: "serve", Fetch: []string{missing.URL}, Service: true},
	}}
	if o := call(t.Context(), s, "get"); o.status != 1 || o.stdout != "" || !strings.Contains(o.stderr, "404") {
		t.Errorf("fetch: %+v", o)
	}
	if o := call(t.Context(), s, "ask"); o.status != 0 || o.stdout != "done\n" {
		t.Errorf("contact: %+v", o)
	}
	ctx, stop := context.WithCancel(t.Context())
	told := make(chan string, 1)
	go func() {
		message := make([]byte, 64)
		n, _, _ := systemd.ReadFrom(message)
		told <- string(message[:n])
		stop()
	}()
	if o := call(ctx, s, "serve"); o.status != 0 || !strings.Contains(o.stderr, "404") {
		t.Fatalf("service: %+v", o)
	}
	if got := <-told; got != "READY=1" {
		t.Errorf("systemd was told %q", got)
	}
}
