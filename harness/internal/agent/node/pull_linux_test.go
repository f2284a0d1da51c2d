package node

import (
	"net"
	"net/http"
	"path/filepath"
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
		if _, err := pullOnce(t.Context(), socket, "registry.example.test/pause:3.9"); err != nil {
			failure = err.Error()
		}
		_ = runtime.Close()
		if failure != c.failure {
			t.Errorf("%s: the failure is %q, want %q", name, failure, c.failure)
		}
	}
}
