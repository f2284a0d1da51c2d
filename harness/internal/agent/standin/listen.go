package standin

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// listen serves a TCP port, or the Unix socket at a path, until the listener is closed.
func (p program) listen(address string, c client) (net.Listener, error) {
	if !path.IsAbs(address) {
		return listenOnPort(address, p.authority.serverTLS())
	}
	_ = os.Remove(address) // One that was killed leaves its socket behind.
	if err := os.MkdirAll(path.Dir(address), 0o755); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", address)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: containerRuntime{p, c}, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(listener) }()
	return listener, nil
}

// listenOnPort answers every HTTP request with 200, over TLS if the client starts with that.
func listenOnPort(port string, secure *tls.Config) (net.Listener, error) {
	listener, err := net.Listen("tcp", ":"+port)
	if err != nil {
		return nil, err
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go answerHealthy(conn, secure)
		}
	}()
	return listener, nil
}

func answerHealthy(conn net.Conn, secure *tls.Config) {
	const tlsHandshake = 0x16
	reader := bufio.NewReader(conn)
	if first, _ := reader.Peek(1); len(first) == 1 && first[0] == tlsHandshake {
		conn = tls.Server(peekedConn{conn, reader}, secure)
		reader = bufio.NewReader(conn)
	}
	defer conn.Close()
	if request, err := http.ReadRequest(reader); err == nil {
		_, _ = io.Copy(io.Discard, request.Body)
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok")
	}
}

type peekedConn struct {
	net.Conn
	reader io.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// containerRuntime pulls images when asked over CRI or Docker's API, by the stand-in's own environment, as a daemon does.
type containerRuntime struct {
	program program
	client  client
}

func (d containerRuntime) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.HasSuffix(r.URL.Path, ".ImageService/PullImage"):
		d.pullOverCRI(w, r)
	case strings.HasSuffix(r.URL.Path, "/images/create"):
		d.pullOverDocker(w, r)
	case strings.HasSuffix(r.URL.Path, "/_ping"):
		_, _ = io.WriteString(w, "OK")
	default:
		problem := fmt.Sprintf("its socket can only pull images, and was asked for %s %s", r.Method, r.URL.Path)
		if err := d.program.report(wire.StandInReport{StandIn: d.program.Name, Problem: problem}); err != nil {
			d.program.complain(err)
		}
		http.Error(w, "proxygate's stand-in: "+problem, http.StatusNotImplemented)
	}
}

func (d containerRuntime) pullOverCRI(w http.ResponseWriter, r *http.Request) {
	const frameHeader, ok, unknown = 5, "0", "2"
	frame, _ := io.ReadAll(r.Body) // What is cut short names no image, and fails below.
	// PullImageRequest's field 1 is an ImageSpec, whose field 1 is the name. Encoders write fields in order.
	value := frame[min(frameHeader, len(frame)):]
	for range 2 {
		_, _, tagSize := protowire.ConsumeTag(value)
		value, _ = protowire.ConsumeBytes(value[max(0, tagSize):])
	}
	w.Header().Set("Content-Type", "application/grpc")
	if err := d.client.pull(r.Context(), string(value)); err != nil {
		w.Header().Set("Grpc-Status", unknown)
		w.Header().Set("Grpc-Message", url.PathEscape(err.Error()))
		return
	}
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", ok)
	_, _ = w.Write(make([]byte, frameHeader)) // an empty PullImageResponse
}

func (d containerRuntime) pullOverDocker(w http.ResponseWriter, r *http.Request) {
	image, tag := r.FormValue("fromImage"), r.FormValue("tag")
	if strings.Contains(tag, ":") {
		image += "@" + tag
	} else if tag != "" {
		image += ":" + tag
	}
	w.Header().Set("Content-Type", "application/json")
	answer := map[string]string{"status": "Status: Downloaded newer image for " + image}
	if err := d.client.pull(r.Context(), image); err != nil {
		w.WriteHeader(http.StatusInternalServerError)
		answer = map[string]string{"message": err.Error()}
	}
	_ = json.NewEncoder(w).Encode(answer) // The client may have left.
}
