package differential

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
)

// A sighting is a line of the driver's output: the first connection of one client in one case.
type sighting struct {
	Case     int
	Client   noproxy.Client
	Address  netip.Addr
	Port     uint16
	Protocol string
	// The driver does not call them credentials, since the log that it prints to masks values of that name.
	Credentials []byte `json:"offered"`
	Stderr      string
}

// clientsPerCase is the number of programs that the driver runs.
const clientsPerCase = 8

func readSightings(output []byte) ([]sighting, error) {
	var sightings []sighting
	for line := range bytes.Lines(output) {
		start := bytes.Index(line, []byte(`{"case"`))
		if start < 0 {
			continue
		}
		var s sighting
		if err := json.Unmarshal(line[start:], &s); err != nil {
			return nil, fmt.Errorf("%s: %w", line, err)
		}
		sightings = append(sightings, s)
	}
	return sightings, nil
}

// disagreements describes each sighting that a model did not predict. newer maps the programs that have changed to their models.
func (p plan) disagreements(sightings []sighting, newer map[noproxy.Client]noproxy.Client) []string {
	var found []string
	for _, s := range sightings {
		c, client := p.Cases[s.Case], cmp.Or(newer[s.Client], s.Client)
		d := noproxy.Route(client, c.Env, c.URL)
		if s.Address == netip.IPv6Loopback() && (strings.Contains(c.URL, "//localhost") || strings.Contains(d.Proxy, "//localhost")) {
			s.Address = netip.MustParseAddr(p.Names["localhost"]) // libcurl resolves this name by itself.
		}
		if want, got := p.predict(client, c, d), s.String(); !strings.HasPrefix(got, want) {
			found = append(found, fmt.Sprintf("case %d, %s, %s with %q\n\tmodel: %s (%s)\n\treal:  %s", s.Case, client, c.URL, c.Env, want, d.Why, got))
		}
	}
	return found
}

func (s sighting) String() string {
	if !s.Address.IsValid() {
		return cmp.Or(s.Protocol, "no connection: "+s.Stderr)
	}
	return fmt.Sprintf("%s to %s, credentials %q", s.Protocol, netip.AddrPortFrom(s.Address, s.Port), s.Credentials)
}

// predict returns how the sighting that follows from a decision starts.
func (p plan) predict(client noproxy.Client, c testCase, d noproxy.Decision) string {
	if d.Route == noproxy.Failed {
		return "no connection"
	}
	u, err := url.Parse(cmp.Or(d.Proxy, c.URL))
	if err != nil {
		return err.Error()
	}
	address, err := netip.ParseAddr(cmp.Or(p.Names[strings.ToLower(strings.TrimSuffix(u.Hostname(), "."))], u.Hostname()))
	if err != nil {
		return err.Error()
	}
	port, _ := strconv.ParseUint(cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]), 10, 16)
	want := sighting{Address: address, Port: uint16(port), Protocol: strings.TrimRight(u.Scheme, "ah")}
	// Credentials are compared where one URL alone can have given them: apt and urllib carry them from one variable to another.
	proxy, err := noproxy.ParseProxyURL(client, c.Env[d.Variable])
	if d.Route != noproxy.Proxied || u.Scheme != "http" || len(c.Env) > 1 || err != nil {
		connection, _, _ := strings.Cut(want.String(), "credentials")
		return connection
	}
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		want.Credentials = []byte(proxy.User.Username() + ":" + password)
	}
	return want.String()
}
