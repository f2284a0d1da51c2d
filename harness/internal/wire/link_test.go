package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"time"
)

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestARunThatIsGivenUpEndsWithTheCause(t *testing.T) {
	errLate := errors.New("timed out")
	for name, c := range map[string]struct {
		wait   func(*http.Request) <-chan struct{}
		giveUp bool
		status int
		err    error
	}{
		"the node reports the kill": {func(r *http.Request) <-chan struct{} { return r.Context().Done() }, true, 0, errLate},
		"the node is frozen":        {func(*http.Request) <-chan struct{} { return t.Context().Done() }, true, 0, errLate},
		"nobody gives up":           {nil, false, 137, nil},
	} {
		t.Run(name, func(t *testing.T) {
			near, far := net.Pipe()
			host, hostErr := NewLink(near, true)
			node, nodeErr := NewLink(far, false)
			if err := errors.Join(hostErr, nodeErr); err != nil {
				t.Fatal(err)
			}
			defer host.Close()
			go node.Serve("N1.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				Decode[Command](w, r)
				w.Header().Set("Trailer", ExitTrailer)
				_, _ = io.WriteString(w, "begun\n")
				_ = http.NewResponseController(w).Flush()
				if c.wait != nil {
					<-c.wait(r)
				}
				w.Header().Set(ExitTrailer, "137")
			}), nil)

			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			hung := time.AfterFunc(20*time.Second, func() { _ = host.Close() })
			status, err := host.Run(ctx, "N1.test", Command{}, writerFunc(func([]byte) {
				if c.giveUp {
					cancel(errLate)
				}
			}))
			if !hung.Stop() {
				t.Error("it returned only when the link was closed")
			}
			if status != c.status || !errors.Is(err, c.err) {
				t.Errorf("got %d, %v; want %d, %v", status, err, c.status, c.err)
			}
		})
	}
}
