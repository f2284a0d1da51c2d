// Package standalone runs the recording proxy on the host, without a lab.
package standalone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"

	"github.com/proxygate/proxygate/fakeproxy"
	"github.com/proxygate/proxygate/fakeproxy/ca"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// Session is a proxy that is listening and recording.
type Session struct {
	options  Options
	proxy    *fakeproxy.Proxy
	listener net.Listener
	recorder *recorder
	url      *url.URL
	// caFile is the path of the CA's certificate, if --intercept or --tls is on.
	caFile  string
	tempDir string
	// failed receives an error if the proxy can no longer listen or record.
	failed chan error
}

// Start starts a proxy that writes a line for each exchange to live, unless that is nil.
// An error means that the options cannot be used. It leaves an earlier recording as it was.
func Start(options Options, live io.Writer) (*Session, error) {
	config, err := options.config()
	host, port, listenErr := splitListen(options.Listen)
	if err = errors.Join(listenErr, err); err != nil {
		return nil, err
	}
	s := &Session{options: options, url: &url.URL{Scheme: "http"}, failed: make(chan error, 2)}
	s.recorder = &recorder{failed: s.failed, redactor: &redact.Redactor{}}
	config.Record = s.recorder.record
	if auth := config.Auth; auth != nil {
		s.url.User = url.UserPassword(auth.User, auth.Password)
		s.recorder.redactor.AddPassword(auth.User, auth.Password)
	}
	if upstream := config.Upstream; upstream != nil {
		password, _ := upstream.User.Password()
		s.recorder.redactor.AddPassword(upstream.User.Username(), password)
	}

	name := cmp.Or(options.TLSName, host)
	authority, err := s.makeCertificates(&config, name)
	if err != nil {
		return nil, err
	}
	if s.proxy, err = fakeproxy.New(config); err != nil {
		return nil, err
	}
	network := "tcp"
	if net.ParseIP(host).To4() != nil {
		network = "tcp4" // with "tcp", 0.0.0.0 would listen on IPv6 too
	}
	if s.listener, err = net.Listen(network, net.JoinHostPort(host, port)); err != nil {
		return nil, err
	}
	s.url.Host = s.listener.Addr().String()
	if options.TLS {
		_, port, _ = net.SplitHostPort(s.url.Host)
		s.url.Scheme, s.url.Host = "https", net.JoinHostPort(name, port)
	}
	if err = s.createFiles(authority); err != nil {
		return nil, errors.Join(err, s.listener.Close(), os.RemoveAll(s.tempDir))
	}
	s.recorder.start(live)
	return s, nil
}

// makeCertificates makes a CA, and gives config the certificates that the options ask for. If they ask for none, it returns nil.
func (s *Session) makeCertificates(config *fakeproxy.Config, name string) (*ca.Authority, error) {
	if !s.options.Intercept && !s.options.TLS {
		return nil, nil
	}
	authority, err := ca.New(rundir.ProxyCAName)
	if err != nil {
		return nil, err
	}
	if s.options.Intercept {
		config.Intercept = new(authority.Certificate())
	}
	if s.options.TLS {
		if net.ParseIP(name).IsUnspecified() {
			return nil, errors.New("--tls on every address needs --tls-name, the host that clients will dial")
		}
		config.TLS, err = authority.Leaf(name)
	}
	return authority, err
}

func (s *Session) createFiles(authority *ca.Authority) (err error) {
	dir := s.options.Out
	var certificate []byte
	if authority != nil {
		if dir == "" {
			if s.tempDir, err = os.MkdirTemp("", "proxygate-"); err != nil {
				return err
			}
			dir = s.tempDir
		}
		if s.caFile, err = filepath.Abs(filepath.Join(dir, rundir.CAFile)); err != nil {
			return err
		}
		certificate = authority.PEM()
		if s.tempDir != "" {
			return os.WriteFile(s.caFile, certificate, 0o644)
		}
		// The origin may be another proxygate, whose ca.pem would pass for an earlier one of this proxy.
		if sameFile(s.caFile, s.options.OriginCA) {
			return fmt.Errorf("--out: %w %s: --origin-ca names that file; choose another output folder", rundir.ErrRefused, s.caFile)
		}
	}
	if dir == "" {
		return nil
	}
	if s.recorder.log, err = rundir.Record(dir, certificate); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Greeting says where the proxy listens and what it will do.
func (s *Session) Greeting() string {
	text := fmt.Sprintf("listening on %s://%s\n", s.url.Scheme, s.listener.Addr())
	if !s.options.Forward {
		text += "every request is recorded and answered with 502; --forward lets it through\n"
	}
	if s.caFile != "" {
		text += "clients must trust " + s.caFile + "\n"
	}
	return text
}

func (s *Session) serve() {
	if err := s.proxy.Serve(s.listener); err != nil {
		s.failed <- err
	}
}

const ballast = 8 << 20

// Serve serves until ctx ends or recording fails, and then completes the recording.
func (s *Session) Serve(ctx context.Context) error {
	// The live heap is tiny, so under load the collector would run a hundred times a second.
	// The ballast makes the heap look larger, which delays each collection. It is never written to, so it takes no memory.
	defer runtime.KeepAlive(make([]byte, ballast))
	go s.serve()
	var err error
	select {
	case <-ctx.Done():
	case err = <-s.failed:
	}
	return cmp.Or(err, s.close())
}

func (s *Session) close() error {
	s.recorder.settle()
	return errors.Join(s.proxy.Close(), s.recorder.close(), os.RemoveAll(s.tempDir))
}
