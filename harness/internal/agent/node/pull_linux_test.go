package node

import (
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"testing"
)

func TestAPullIsDoneOnlyIfTheRuntimeSaysSo(t *testing.T) {
	for name, c := range map[string]struct{ status, message, failure string }{
		"done":         {"0", "", ""},
		"refused":      {"2", "no%20route", "no route"},
		"with no word": {"14", "", `the runtime answered with gRPC status "14" and no message`},
		"no gRPC":      {"", "", `the runtime answered with gRPC status "" and no message`},
	} {
		socket := filepath.Join(t.TempDir(), "s")
		listener, err := net.Listen("unix", socket)
		if err != nil {
			t.Fatal(err)
		}
		runtime := &http.Server{Protocols: new(http.Protocols), Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Grpc-Status", c.status)
			w.Header().Set("Grpc-Message", c.message)
		})}
		runtime.Protocols.SetUnencryptedHTTP2(true)
		go func() { _ = runtime.Serve(listener) }()
		var failure string
		if _, err := pullOverCRI(t.Context(), socket, "registry.example.test/pause:3.9"); err != nil {
			failure = err.Error()
		}
		_ = runtime.Close()
		if failure != c.failure {
			t.Errorf("%s: the failure is %q, want %q", name, failure, c.failure)
		}
	}
}

func TestDockersAnswerDecidesWhetherAPullIsDone(t *testing.T) {
	const digest = "sha256:5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"
	for _, c := range []struct {
		image, asked    string
		status          int
		answer, failure string
	}{
		{"nginx", "docker.io/library/nginx latest", 200, `{"status": "Pulling"} {"status": "Downloaded"}`, ""},
		{"a.test:5000/b:1", "a.test:5000/b 1", 200, `{"status": "Pulling"} {"errorDetail": {"message": "reset"}}`, "reset"},
		{"a.test/b:1@" + digest, "a.test/b " + digest, 500, `{"message": "no route"}`, "no route"},
		{"a.test/b", "a.test/b latest", 404, "page not found", "the Docker daemon answered 404 Not Found"},
		{"a.test/b", "a.test/b latest", 200, `{"status": "Pul`, "the Docker daemon's answer broke off: unexpected EOF"},
	} {
		socket := filepath.Join(t.TempDir(), "s")
		listener, err := net.Listen("unix", socket)
		if err != nil {
			t.Fatal(err)
		}
		daemon := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if asked := r.FormValue("fromImage") + " " + r.FormValue("tag"); asked != c.asked {
				t.Errorf("%s: the daemon was asked for %s", c.image, asked)
			}
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.answer))
		})}
		go func() { _ = daemon.Serve(listener) }()
		var failure string
		if _, err := pullWithDocker(t.Context(), socket, c.image); err != nil {
			failure = err.Error()
		}
		_ = daemon.Close()
		if failure != c.failure {
			t.Errorf("%s: the failure is %q, want %q", c.image, failure, c.failure)
		}
	}
}

func TestWhichRuntimeIsAskedToPull(t *testing.T) {
	const crio = "/run/crio/crio.sock"
	for _, c := range []struct{ has, want []string }{
		{nil, nil},
		{[]string{containerdSocket}, []string{containerdSocket}},
		{[]string{containerdSocket, dockerSocket}, []string{dockerSocket}},
		{[]string{containerdSocket, dockerSocket, "kubelet"}, []string{containerdSocket, dockerSocket}},
		{[]string{dockerSocket, crio}, []string{crio, dockerSocket}},
	} {
		has := func(name string) bool { return slices.Contains(c.has, name) }
		if got := socketsToTry(has, has); !slices.Equal(got, c.want) {
			t.Errorf("a node with %v: got %v, want %v", c.has, got, c.want)
		}
	}
}
