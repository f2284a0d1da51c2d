package standin

import (
	"context"
	"crypto/tls"
	"crypto/x509"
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
	// became is the program, the arguments and the environment that replaced the process.
	became []string
}

func call(ctx context.Context, s scenario.StandIn, args string, environ ...string) (o outcome) {
	var stdout, stderr strings.Builder
	p := program{
		Call: launcher.Call{Name: "tool", Client: s.Client, Args: strings.Fields(args)}, declared: s, environ: environ, stdout: &stdout, stderr: &stderr,
		report: func(report wire.StandInReport) error { o.report = report; return nil },
		become: func(path string, args, environ []string) error {
			o.became = slices.Concat([]string{path}, args, environ)
			return nil
		},
	}
	o.status = p.run(ctx)
	o.stdout, o.stderr = stdout.String(), stderr.String()
	return o
}

func TestAnswersByArgument(t *testing.T) {
	s := scenario.StandIn{Version: "tool 1.2", Answers: []scenario.Answer{
		{Args: []string{"-v"}, Print: "verbose"}, {Args: []string{"get *"}, Print: "got {{last}}"}, {Args: []string{"*--fail*"}, Exit: 3}, {Args: []string{"bad"}, Print: "{{option}}"},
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
	text := "# server: no\ncluster:\n  server: https://lb:6443\n- name = 'a b'\n" +
		"  sans: # all\r\n  - \"a\"\r\n  # b\r\n  - ::1\r\n  next: x\n  - no\nsans = [\n 'c]', # d\n e]\n" + `{"proxies": {"http-proxy": "http://p:1", "no-proxy": "a,b"}}`
	if err := os.WriteFile(config, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	host, _ := os.Hostname()
	for template, want := range map[string]string{
		`{{proxy_variables}}`: "HTTP_PROXY=http://p\nno_proxy=n1",
		`{{range $name, $value := proxy_variables}}{{$name}}:{{$value}};{{end}}`:                       "HTTP_PROXY:http://p;no_proxy:n1;",
		`{{env "TOKEN"}} {{node}} {{option "n"}}{{option "absent"}}`:                                   "t " + host + " 2",
		`{{field (option "config") "server"}}`:                                                         "https://lb:6443",
		`{{field (option "config") "name"}}`:                                                           "a b",
		`{{field (option "config") "no-proxy"}}`:                                                       "a,b",
		`{{fields (option "config") "sans"}}`:                                                          "a\n::1\nc]\ne",
		`{{arg 1}} [{{arg 9}}] {{len args}} {{join "+" (options "n")}}`:                                "--config [] 4 2+3",
		`{{exists (arg 2)}} {{exists "/none"}} [{{read "/none"}}] {{len (files (print (arg 2) "*"))}}`: "true false [] 1",
		`{{find "lb:(\\d+)" (read (arg 2))}} {{replace "a(.)" "$1" "abac"}}`:                           "6443 bc",
		`{{range split "," "a, b,"}}{{quote .}}{{end}}`:                                                `"a""b"`,
		`[{{field (option "config") "proxy"}}{{field "/none" "server"}}]`:                              "[]",
	} {
		written := filepath.Join(dir, "new", "file")
		s := scenario.StandIn{Answers: []scenario.Answer{{Write: map[string]string{written: template}}}}
		o := call(t.Context(), s, "--config "+config+" -n=2 --n=3", "HTTP_PROXY=http://p", "no_proxy=n1", "https_proxy=", "TOKEN=t")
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

func TestOnlyARegistryOnPort80IsAskedOverPlainHTTP(t *testing.T) {
	for registry, want := range map[string]string{"registry.example.test:80": http.MethodGet, "registry.example.test": http.MethodConnect} {
		methods := make(chan string, 10)
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			methods <- r.Method
			w.WriteHeader(http.StatusForbidden)
		}))
		s := scenario.StandIn{Client: "go", Answers: []scenario.Answer{{Pull: []string{registry + "/pause"}}}}
		call(t.Context(), s, "", "HTTP_PROXY="+proxy.URL, "HTTPS_PROXY="+proxy.URL)
		proxy.Close()
		close(methods)
		if got := <-methods; got != want {
			t.Errorf("%s: the proxy got %q, want %q", registry, got, want)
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
		{Args: []string{"get"}, Fetch: []string{missing.URL}, Print: "done"},
		{Args: []string{"ask"}, Contact: []string{missing.URL}, Print: "done"},
		{Args: []string{"serve"}, Fetch: []string{missing.URL}, Service: true},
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

func TestAlternativesAndConditions(t *testing.T) {
	marker := filepath.Join(t.TempDir(), "state", "joined")
	s := scenario.StandIn{Answers: []scenario.Answer{
		{Args: []string{"join *", "init *"}, When: `{{exists "` + marker + `"}}`, PrintError: "already", Exit: 1},
		{Args: []string{"join *", "init *"}, Write: map[string]string{marker: ""}},
		{Args: []string{"reset"}, Remove: []string{filepath.Dir(marker) + "*"}},
	}}
	for _, c := range [][2]string{{"init", "0 "}, {"join x", "1 already\n"}, {"reset", "0 "}, {"join x", "0 "}} {
		if o := call(t.Context(), s, c[0]); fmt.Sprint(o.status, " ", o.stderr) != c[1] {
			t.Errorf("%s: got %+v, want %q", c[0], o, c[1])
		}
	}
}

func TestARealProgramTakesOver(t *testing.T) {
	s := scenario.StandIn{Env: map[string]string{"B": "2"}, Answers: []scenario.Answer{
		{Args: []string{"missing"}, Exec: []string{"/none"}},
		{Exec: []string{"/bin/sh", "-c", "a\nb", `{{options "none"}}`, "{{args}}"}},
	}}
	if o := call(t.Context(), s, "x y", "A=1"); !slices.Equal(o.became, []string{"/bin/sh", "/bin/sh", "-c", "a\nb", "x", "y", "A=1", "B=2"}) {
		t.Errorf("got %q", o.became)
	}
	if o := call(t.Context(), s, "missing"); o.status != 1 || o.report.Problem == "" {
		t.Errorf("a program that the node lacks must be the stand-in's fault: %+v", o)
	}
}

func TestCertificatesVerify(t *testing.T) {
	a := authority(filepath.Join(t.TempDir(), "key"))
	if err := a.create(); err != nil {
		t.Fatal(err)
	}
	fill := newTemplates(nil, environment{}, []string{"api.test", "10.0.0.1"}, a)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(fill.text("{{certificate}}")))
	pair, err := tls.X509KeyPair([]byte(fill.text(`{{certificate "lb" args}}`)), []byte(fill.text("{{private_key}}")))
	if err != nil || !strings.Contains(fill.text("{{public_key}}"), "PUBLIC KEY") || fill.err != nil {
		t.Fatal(err, fill.err)
	}
	for name, want := range map[string]bool{"lb": true, "api.test": true, "10.0.0.1": true, "other": false} {
		if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name}); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
	listener, err := listenOnPort("0", a.serverTLS())
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	address := fmt.Sprintf("https://127.0.0.1:%d", listener.Addr().(*net.TCPAddr).Port)
	if _, err := get(t.Context(), &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}, address); err != nil {
		t.Error(err)
	}
}

func TestTheScenarioKnowsEveryFunction(t *testing.T) {
	text := "version: 1\nnodes: [{name: n}]\nsteps: [{name: s, run: x}]\ninternet: {stand_ins: [{name: t, nodes: n, answers: [{print: '"
	for name := range functions(nil, nil, "") {
		text += "{{" + name + "}}"
	}
	file := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(file, []byte(text+"'}]}]}"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := scenario.Load(file); err != nil {
		t.Error(err)
	}
}
