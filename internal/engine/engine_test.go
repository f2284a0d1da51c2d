package engine

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// shortDir leaves room for a socket's name in its 104 bytes.
func shortDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "e")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// fakeEngine answers on a socket with the given version, and returns the socket's path.
func fakeEngine(t *testing.T, version, goos string) string {
	socket := filepath.Join(shortDir(t), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.41")
		if path.Base(r.URL.Path) != "_ping" {
			_, _ = fmt.Fprintf(w, `{"Version": %q, "Os": %q, "Arch": "arm64"}`, version, goos)
		}
	})}}
	server.Start()
	t.Cleanup(server.Close)
	return socket
}

func write(t *testing.T, name, text string) {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestFind(t *testing.T) {
	first, second, windows := fakeEngine(t, "first", "linux"), fakeEngine(t, "second", "linux"), fakeEngine(t, "w", "windows")
	home := shortDir(t)
	absent, stale := filepath.Join(home, "absent"), filepath.Join(home, "stale")
	write(t, stale, "")
	config := filepath.Join(home, "config")
	write(t, config+"/config.json", `{"currentContext": "colima"}`)
	write(t, fmt.Sprintf("%s/contexts/meta/%x/meta.json", config, sha256.Sum256([]byte("colima"))),
		fmt.Sprintf(`{"Name": "colima", "Endpoints": {"docker": {"Host": "unix://%s"}}}`, second))

	type env = map[string]string
	for _, tc := range []struct {
		name          string
		env           env
		sockets       []string
		want, wantErr string
	}{
		{name: "the first that answers", sockets: []string{absent, stale, first, second}, want: "first"},
		{name: "none", sockets: []string{absent}, wantErr: "make engine"},
		{name: "a stale socket is named", sockets: []string{stale}, wantErr: stale},
		{name: "Windows containers", sockets: []string{windows}, wantErr: "needs Linux"},
		{name: "DOCKER_HOST", env: env{"DOCKER_HOST": "unix://" + second}, sockets: []string{first}, want: "second"},
		{name: "a dead DOCKER_HOST has no fallback", env: env{"DOCKER_HOST": "unix://" + absent}, sockets: []string{first}, wantErr: "chosen by DOCKER_HOST"},
		{name: "a bare path", env: env{"DOCKER_HOST": first}, wantErr: "must start with unix://"},
		{name: "ssh", env: env{"DOCKER_HOST": "ssh://host.test"}, wantErr: "ssh -L"},
		{name: "the current context", env: env{"DOCKER_CONFIG": config}, sockets: []string{first}, want: "second"},
		{name: "DOCKER_HOST before it", env: env{"DOCKER_CONFIG": config, "DOCKER_HOST": "unix://" + first}, want: "first"},
		{name: "DOCKER_CONTEXT before it", env: env{"DOCKER_CONFIG": config, "DOCKER_CONTEXT": "default"}, sockets: []string{first}, want: "first"},
		{name: "an unknown context", env: env{"DOCKER_CONTEXT": "gone"}, sockets: []string{first}, wantErr: `context "gone"`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			e, err := find(t.Context(), func(name string) string {
				if name == "HOME" {
					return home
				}
				return tc.env[name]
			}, tc.sockets)
			if tc.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), tc.wantErr) {
					t.Fatalf("got %v, want an error with %q", err, tc.wantErr)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			defer e.Close()
			if e.Version != tc.want || e.Arch != "arm64" {
				t.Errorf("got engine %s on %s, want %s on arm64", e.Version, e.Arch, tc.want)
			}
		})
	}
}

// One test only: testcontainers reads its settings once per process.
func TestConnectDespiteTheHostsSettings(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+fakeEngine(t, "20.10", "linux"))
	t.Setenv("HTTP_PROXY", "http://127.0.0.1:1")
	t.Setenv("DOCKER_CERT_PATH", t.TempDir())
	t.Setenv("TESTCONTAINERS_RYUK_DISABLED", "false")

	e, err := Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	if !e.Provider.Config().Config.RyukDisabled {
		t.Error("Ryuk is enabled")
	}
	if got := os.Getenv("TESTCONTAINERS_RYUK_DISABLED"); got != "false" {
		t.Errorf("the environment was left changed: %q", got)
	}
}
