//go:build bench

package bench

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/proxygate/proxygate/fakeproxy/ca"
)

const (
	clients  = 16
	bodySize = 1 << 10
)

var zeros = make([]byte, 1<<20)

// serveBytes answers /N with N bytes.
func serveBytes(w http.ResponseWriter, r *http.Request) {
	left, _ := strconv.ParseInt(r.URL.Path[1:], 10, 64)
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", r.URL.Path[1:])
	for left > 0 {
		n, err := w.Write(zeros[:min(left, int64(len(zeros)))])
		if left -= int64(n); err != nil {
			return
		}
	}
}

func plainOrigin(t *testing.T) *httptest.Server {
	origin := httptest.NewServer(http.HandlerFunc(serveBytes))
	t.Cleanup(origin.Close)
	return origin
}

func secureOrigin(t *testing.T) (origin *httptest.Server, caFile string) {
	authority := must(ca.New("origin"))
	caFile = filepath.Join(t.TempDir(), "origin.pem")
	must(0, os.WriteFile(caFile, authority.PEM(), 0o644))
	origin = httptest.NewUnstartedServer(http.HandlerFunc(serveBytes))
	origin.TLS = &tls.Config{Certificates: []tls.Certificate{*must(authority.Leaf("127.0.0.1"))}}
	origin.Config.ErrorLog = log.New(io.Discard, "", 0) // spare connections end before their handshake
	origin.StartTLS()
	t.Cleanup(origin.Close)
	return origin, caFile
}

func (r *rival) client() *http.Client {
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: r.addr}), MaxIdleConnsPerHost: clients}
	if r.caFile != "" {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(must(os.ReadFile(r.caFile)))
	}
	return &http.Client{Transport: transport}
}

func download(client *http.Client, origin string, size int64) error {
	resp, err := client.Get(origin + "/" + strconv.FormatInt(size, 10))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	n, err := io.Copy(io.Discard, resp.Body)
	if resp.StatusCode != http.StatusOK || n != size {
		return errors.Join(err, fmt.Errorf("%s with %d bytes", resp.Status, n))
	}
	return err
}

// hammer makes small requests on keep-alive connections while more says so, and returns how many.
func hammer(r *rival, origin string, more func() bool) (float64, error) {
	client := r.client()
	defer client.CloseIdleConnections()
	var done atomic.Int64
	var workers sync.WaitGroup
	errs := make([]error, clients)
	for i := range clients {
		workers.Go(func() {
			for errs[i] == nil && more() {
				errs[i] = download(client, origin, bodySize)
				done.Add(1)
			}
		})
	}
	workers.Wait()
	return float64(done.Load()), cmp.Or(errs...)
}

func openTunnel(r *rival, target string) (net.Conn, error) {
	conn, err := net.Dial("tcp", r.addr)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(5 * time.Minute))
	_, _ = fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", target)
	reader := bufio.NewReaderSize(conn, 256)
	status, err := reader.ReadString('\n')
	for line := status; err == nil && line != "\r\n"; {
		line, err = reader.ReadString('\n')
	}
	if err != nil || !strings.Contains(status, " 200 ") {
		return nil, errors.Join(fmt.Errorf("CONNECT: %q", status), err, conn.Close())
	}
	return conn, nil
}

// rawOrigin sends size bytes for each rawRequest. It is not HTTP, which mitmproxy would parse.
func rawOrigin(t *testing.T, size int) string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = l.Close() })
	serve := func(conn net.Conn) {
		defer conn.Close()
		for {
			if _, err := io.ReadFull(conn, make([]byte, len(rawRequest))); err != nil {
				return
			}
			for left := size; left > 0; left -= len(zeros) {
				if _, err := conn.Write(zeros[:min(left, len(zeros))]); err != nil {
					return
				}
			}
		}
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go serve(conn)
		}
	}()
	return l.Addr().String()
}

const rawRequest = "\x00\x00\x00\x00\x00\x00\x00\x00"

func pull(conn net.Conn, size int) error {
	if _, err := io.WriteString(conn, rawRequest); err != nil {
		return err
	}
	for buffer := make([]byte, min(size, 1<<20)); size > 0; {
		n, err := conn.Read(buffer)
		if size -= n; err != nil {
			return err
		}
	}
	return nil
}
