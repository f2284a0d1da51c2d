package standalone

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/proxygate/proxygate/fakeproxy"
)

// Options are the command line's flags, as they were typed.
type Options struct {
	// Listen is host:port. With no host it is loopback.
	Listen string
	// Out is the folder for flows.jsonl and flows.har. Default: they are not written.
	Out string
	// Forward lets the proxy dial real hosts, through Upstream if that is set.
	Forward  bool
	Upstream string
	// OriginCA is a PEM file of authorities to trust besides the system's.
	OriginCA string

	// Auth is user:password.
	Auth           string
	Intercept, TLS bool
	// TLSName is the host in the proxy's own certificate. Default: that of Listen.
	TLSName      string
	Allow, Deny  []string
	ConnectPorts []int
	// Faults are lists such as host=*.test,status=503,count=2.
	Faults       []string
	StallTimeout time.Duration
}

const dialTimeout = 30 * time.Second

// config returns the proxy's configuration, except for its certificates and Record.
// Its errors never quote a value that may hold a password.
func (o Options) config() (fakeproxy.Config, error) {
	config := fakeproxy.Config{Allow: o.Allow, Deny: o.Deny, ConnectPorts: o.ConnectPorts, StallTimeout: o.StallTimeout}
	var errs []error
	if o.Forward {
		config.Dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	if o.Upstream != "" {
		var err error
		if config.Upstream, err = url.Parse(o.Upstream); err != nil {
			errs = append(errs, errors.New("--upstream: want http://host:port, with any password percent-encoded"))
		}
		if !o.Forward {
			errs = append(errs, errors.New("--upstream needs --forward"))
		}
	}
	if o.TLSName != "" && !o.TLS {
		errs = append(errs, errors.New("--tls-name needs --tls"))
	}
	if o.Auth != "" {
		user, password, ok := strings.Cut(o.Auth, ":")
		if !ok {
			errs = append(errs, errors.New("--auth: want USER:PASSWORD"))
		}
		config.Auth = &fakeproxy.Auth{User: user, Password: password}
	}
	if o.OriginCA != "" {
		var err error
		if config.Roots, err = systemRootsAnd(o.OriginCA); err != nil {
			errs = append(errs, fmt.Errorf("--origin-ca: %w", err))
		}
	}
	for _, text := range o.Faults {
		fault, err := parseFault(text)
		if err != nil {
			errs = append(errs, fmt.Errorf("--fault %q: %w", text, err))
		}
		config.Faults = append(config.Faults, fault)
	}
	return config, errors.Join(errs...)
}

func systemRootsAnd(file string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return pool, nil
}

func parseFault(text string) (fault fakeproxy.Fault, err error) {
	for field := range strings.SplitSeq(text, ",") {
		key, value, hasValue := strings.Cut(strings.TrimSpace(field), "=")
		want := "a whole number"
		switch strings.ReplaceAll(key, "_", "-") {
		case "host":
			fault.Host = value
		case "count":
			fault.Count, err = strconv.Atoi(value)
		case "status":
			fault.Status, err = strconv.Atoi(value)
		case "delay":
			want = "a duration such as 2s"
			fault.Delay, err = time.ParseDuration(value)
		case "throttle":
			fault.Throttle, err = strconv.ParseInt(value, 10, 64)
		case "reset-after":
			fault.ResetAfter, err = strconv.ParseInt(value, 10, 64)
		case "outage":
			if want, fault.Outage = "true or false", true; hasValue {
				fault.Outage, err = strconv.ParseBool(value)
			}
		default:
			return fault, fmt.Errorf("%q is not one of host, count, status, delay, throttle, reset-after and outage", key)
		}
		if err != nil {
			return fault, fmt.Errorf("%s needs %s", key, want)
		}
	}
	return fault, nil
}

// splitListen keeps the proxy on loopback unless a host is given, because anyone who can reach the proxy may use it.
func splitListen(address string) (host, port string, err error) {
	full := address
	if !strings.Contains(full, ":") {
		full = ":" + full
	}
	if host, port, err = net.SplitHostPort(full); err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", "", fmt.Errorf("--listen %q: want HOST:PORT or PORT", address)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return host, port, nil
}
