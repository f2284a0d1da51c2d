package cli_test

import (
	"bufio"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/proxygate/proxygate/harness/cli"
	"github.com/proxygate/proxygate/harness/evidence"
)

// childArgs makes the test binary act as proxygate, for tests that send signals.
const childArgs = "PROXYGATE_TEST_ARGS"

func init() {
	if args, ok := os.LookupEnv(childArgs); ok {
		os.Exit(cli.Run(strings.Split(args, "\n"), os.Stdin, os.Stdout, os.Stderr))
	}
}

func childProxygate(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = append(os.Environ(), childArgs+"="+strings.Join(args, "\n"))
	return cmd
}

func startChild(t *testing.T, args ...string) (*exec.Cmd, *bufio.Reader) {
	t.Helper()
	cmd := childProxygate(t, args...)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	_ = out.(*os.File).SetReadDeadline(time.Now().Add(30 * time.Second))
	return cmd, bufio.NewReader(out)
}

func runChild(t *testing.T, args ...string) (status int, output string) {
	t.Helper()
	cmd := childProxygate(t, args...)
	out, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(out)
}

func recordedFlows(t *testing.T, dir string) (flows []evidence.Flow) {
	t.Helper()
	log, _ := os.ReadFile(filepath.Join(dir, "flows.jsonl"))
	for line := range strings.Lines(string(log)) {
		var flow evidence.Flow
		if err := json.Unmarshal([]byte(line), &flow); err != nil {
			t.Fatal(err)
		}
		flows = append(flows, flow)
	}
	return flows
}

var greetingOrigin = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello\n") })

func TestProxyRecordsUntilASignal(t *testing.T) {
	origin := httptest.NewServer(greetingOrigin)
	defer origin.Close()
	target := origin.Listener.Addr().String()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		dir := t.TempDir()
		cmd, out := startChild(t, "proxy", "--listen", ":0", "--forward", "--out", dir)
		line, _ := out.ReadString('\n')
		address, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on http://")
		if !ok || !strings.HasPrefix(address, "127.0.0.1:") {
			t.Fatalf("got %q", line)
		}
		if body, err := exec.Command("curl", "-q", "-fsS", "--noproxy", "", "-x", address, origin.URL+"/tool").Output(); string(body) != "hello\n" {
			t.Fatal(string(body), err)
		}
		if line, _ = out.ReadString('\n'); !strings.Contains(line, " 200 GET "+origin.URL+"/tool 6 B") {
			t.Errorf("got %q", line)
		}
		tunnel, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		defer tunnel.Close()
		_, _ = fmt.Fprintf(tunnel, "CONNECT %s HTTP/1.1\r\n\r\n", target)
		for !strings.HasSuffix(line, "CONNECT "+target+" (in progress)\n") {
			if line, err = out.ReadString('\n'); err != nil {
				t.Fatal(err)
			}
		}
		if flows := recordedFlows(t, dir); len(flows) != 1 {
			t.Errorf("while it runs: %+v", flows)
		}

		_ = cmd.Process.Signal(signal)
		if err := cmd.Wait(); err != nil {
			t.Errorf("%v: %v", signal, err)
		}
		flows := recordedFlows(t, dir)
		if len(flows) != 2 || flows[0].Open || !flows[1].Open || flows[1].Target != target || flows[1].Route != evidence.Proxied {
			t.Errorf("got %+v", flows)
		}
		var har struct{ Log struct{ Entries []struct{} } }
		if text, _ := os.ReadFile(filepath.Join(dir, "flows.har")); json.Unmarshal(text, &har) != nil || len(har.Log.Entries) != 2 {
			t.Errorf("got %s", text)
		}
	}
}

func TestProxyFlagsAreChecked(t *testing.T) {
	taken := httptest.NewServer(greetingOrigin)
	defer taken.Close()
	for args, want := range map[string]string{
		"proxy --listen nowhere":                           "--listen",
		"proxy --listen " + taken.Listener.Addr().String(): "in use",
		"proxy --auth s3cret":                              "USER:PASSWORD",
		"proxy --upstream http://u:s3cret@127.0.0.1:1":     "needs --forward",
		"proxy --forward --upstream u:s3cret@a.test":       "upstream",
		"proxy --fault status=200":                         "400 to 599",
		"proxy --origin-ca /dev/null":                      "no PEM",
		"proxy --listen 0 --out /dev/null/x":               "--out",
		"exec":                                             "needs a command",
		"exec --trust true":                                "needs --intercept",
	} {
		if status, output := runChild(t, strings.Fields(args)...); status != 2 || !strings.Contains(output, want) || strings.Contains(output, "s3cret") {
			t.Errorf("%s: %d %q", args, status, output)
		}
	}
}

func TestExecPassesOnTheStatus(t *testing.T) {
	for want, command := range map[int][]string{
		0: {"true"}, 7: {"bash", "-c", "exit 7"}, 137: {"bash", "-c", "kill -9 $$"}, 126: {"/dev/null"}, 127: {"no-such-program"},
	} {
		status, output := runChild(t, append([]string{"exec", "--"}, command...)...)
		ran := want != 126 && want != 127
		if status != want || ran != strings.Contains(output, "only the lab") || ran != strings.Contains(output, "nothing went through") {
			t.Errorf("%v: %d %q", command, status, output)
		}
	}
}

func TestExecPassesOnASignal(t *testing.T) {
	cmd, out := startChild(t, "exec", "--", "bash", "-c", "trap 'exit 9' TERM; echo ready; for i in {1..600}; do sleep 0.05; done")
	_, _ = out.ReadString('\n')
	_ = cmd.Process.Signal(syscall.SIGTERM)
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 9 {
		t.Error(err)
	}
}

func TestExecSumsUp(t *testing.T) {
	origin := httptest.NewTLSServer(greetingOrigin)
	defer origin.Close()
	originCA := filepath.Join(t.TempDir(), "origin.pem")
	if err := os.WriteFile(originCA, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: origin.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("NO_PROXY", "*")
	t.Setenv("https_proxy", "socks9://unusable")
	for flags, wants := range map[string][]string{
		"":                              {"502", "1 unreachable", "--forward lets"},
		"--forward --intercept":         {"1 ca-rejected"},
		"--forward --intercept --trust": {"hello", "1 request and 1 tunnel", origin.Listener.Addr().String()},
	} {
		status, output := runChild(t, strings.Fields("exec --origin-ca "+originCA+" "+flags+" -- curl -q -fsS "+origin.URL)...)
		for _, want := range wants {
			if !strings.Contains(output, want) || (status == 0) != strings.Contains(flags, "--trust") {
				t.Errorf("%q: want %q in %d %q", flags, want, status, output)
			}
		}
	}
}

func TestExecShowsThePasswordNowhere(t *testing.T) {
	dir := t.TempDir()
	_, output := runChild(t, "exec", "-v", "--auth", "ci:s3cret/@", "--out", dir, "--",
		"bash", "-c", `curl -q -s -A s3cret/@ 'http://a.test/?p=s3cret%2f%40'`)
	for _, name := range []string{"flows.jsonl", "flows.har"} {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		if !strings.Contains(string(text), "?p=REDACTED") {
			t.Errorf("%s: %s", name, text)
		}
		output += string(text)
	}
	if strings.Contains(output, "s3cret") || !strings.Contains(output, "502 GET") {
		t.Errorf("got %s", output)
	}
}
