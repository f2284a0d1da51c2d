package differential

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
)

// A plan is what the driver is given.
type plan struct {
	// Names are all that resolve.
	Names map[string]string `json:"names"`
	Ports []int             `json:"ports"`
	Cases []testCase        `json:"cases"`
}

type testCase struct {
	Env map[string]string `json:"env"`
	URL string            `json:"url"`
}

const originAddress = "10.98.0.1"

var (
	hostNames = []string{
		"app.example.test", "myapp.example.test", "a.b.app.example.test", "example.test", "APP.Example.TEST", "app.example.test.",
		"api.ns.svc.cluster.local", "node1", "a", "db_1.corp.test", "xn--bcher-kva.test", "localhost",
	}
	hostAddresses = []string{
		"10.1.2.3", "110.1.2.3", "10.1.2.30", "10.233.64.1", "192.168.5.10", "127.0.0.1", "127.0.0.2",
		"fd00::5", "FD00::A", "fd00:0:0:0:0:0:0:5", "fd01:2::1:80", "::1",
	}
)

// newPlan generates cases. Each has a stream of its own, so a longer run starts with the cases of a shorter one.
func newPlan(seed uint64, count int) plan {
	p := plan{
		Names: map[string]string{"proxy.example.test": "10.99.0.1", "proxy2.example.test": "10.99.0.2", "squid": "10.99.0.3"},
		Ports: []int{21, 31, 80, 443, 1080, 3128, 8080},
	}
	for _, name := range hostNames {
		p.Names[strings.ToLower(strings.TrimSuffix(name, "."))] = originAddress
	}
	p.Names["localhost"] = "127.0.0.1"
	for i := range count {
		p.Cases = append(p.Cases, generator{rand.New(rand.NewPCG(seed, uint64(i)))}.testCase())
	}
	return p
}

type generator struct{ *rand.Rand }

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g generator) percent(n int) bool { return g.IntN(100) < n }

// mostly returns the usual value, and now and then one of the others.
func (g generator) mostly(percent int, usual string, others ...string) string {
	if g.percent(percent) {
		return usual
	}
	return g.pick(others...)
}

func (g generator) host() string { return g.pick(g.pick(hostNames...), g.pick(hostAddresses...)) }

func bracket(host string) string {
	if strings.Contains(host, ":") {
		return "[" + host + "]"
	}
	return host
}

// testCase stresses one of three things, because a mistake in one would hide what the others do.
func (g generator) testCase() testCase {
	scheme, host := g.mostly(65, "http", "https"), g.host()
	c := testCase{
		URL: scheme + "://" + bracket(host) + g.mostly(65, "", ":8080", ":8080", ":80", ":443") + "/x",
		Env: map[string]string{},
	}
	switch n := g.IntN(100); {
	case n < 55: // matching
		c.Env[scheme+"_proxy"] = "http://proxy.example.test:3128"
		c.Env["no_proxy"] = g.list(host)
	case n < 77: // which variable wins
		for _, name := range []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"} {
			if g.percent(45) {
				c.Env[name] = g.mostly(75, fmt.Sprintf("http://10.99.1.%d:3128", len(c.Env)+1), "")
			}
		}
		for _, name := range []string{"no_proxy", "NO_PROXY"} {
			if g.percent(45) {
				c.Env[name] = g.pick("", "", "*", host, "other.test", g.list(host))
			}
		}
		if g.percent(20) {
			c.Env[g.pick("Http_Proxy", "HTTPS_proxy", "HTTP_proxy", "All_Proxy")] = g.mostly(80, "http://10.99.2.1:3128", "")
		}
		if g.percent(10) {
			c.Env[g.pick("No_Proxy", "NO_proxy")] = g.pick(host, "other.test", "")
		}
		if g.percent(8) {
			c.Env["REQUEST_METHOD"] = g.pick("GET", "GET", "")
		}
	default: // the proxy's URL
		c.Env[scheme+"_proxy"] = g.proxyURL()
		if g.percent(20) {
			c.Env[g.pick("http_proxy", "https_proxy")] = g.proxyURL()
		}
		if g.percent(12) {
			c.Env["no_proxy"] = host
		}
	}
	return c
}

func (g generator) proxyURL() string {
	value := g.mostly(55, "http://", "", "", "", "https://", "https://", "HTTP://", "socks5://", "socks5h://", "ftp://", "htp://", "http:/", "//") +
		g.mostly(55, "", "alice:secret@", "alice:p%40ss%3Aw%2Frd%23%25@", "alice:p%2541ss@", "alice:p@ss@", "alice:p#ss@", "alice:p/ss@",
			"alice:p?ss@", "alice:p:ss@", "alice:p;ss@", "alice:p$s!s@", "alice:100%@", "alice:p ss@", "alice:12#ss@", `CORP\alice:secret@`, "alice@", "alice:@") +
		g.mostly(60, "proxy.example.test", "PROXY2.example.test", "squid", "10.99.0.4", "[fd99::1]", "") +
		g.mostly(75, ":3128", "", "", "", ":8080", ":", ":31x28", ":99999") +
		g.mostly(75, "", "/", "/", "/path")
	return fmt.Sprintf(g.mostly(85, "%s", `"%s"`, "'%s'", "%s ", " %s", "%s\r", "%s no_proxy=a"), value)
}

func (g generator) list(host string) string {
	if g.percent(4) {
		return g.pick("*", "*", " *", "* ", "*,", ".", ",")
	}
	entries := make([]string, 1+g.IntN(4))
	for i := range entries {
		entries[i] = g.entry(g.host())
	}
	entries[g.IntN(len(entries))] = g.entry(host)
	value := entries[0]
	for _, entry := range entries[1:] {
		value += g.mostly(70, ",", ", ", ", ", " ,", " ", " ", ",,", ",\t", "\t", ",\n", "\n", ";", "|", " , ") + entry
	}
	switch g.IntN(40) {
	case 0:
		return "['" + strings.Join(entries, "', '") + "']"
	case 1:
		return strings.Join(strings.Split(value, ""), ",")
	case 2:
		return `"` + value + `"`
	case 3, 4, 5:
		return g.pick("", " ", ",") + value + g.pick("", " ", ",", "\n", "\r")
	}
	return value
}

// entry returns something that matches host, or nearly does.
func (g generator) entry(host string) string {
	addr, err := netip.ParseAddr(host)
	if err == nil && g.percent(45) {
		return g.addressEntry(addr)
	}
	entry := host
	switch g.IntN(8) {
	case 0, 1, 2:
		labels := strings.Split(host, ".")
		entry = strings.Join(labels[g.IntN(len(labels)):], ".")
	case 3:
		entry = host[g.IntN(len(host)):]
	case 4:
		entry = g.pick(bracket(host), strings.TrimSuffix(host, "."), strings.Replace(host, "xn--bcher-kva", "bücher", 1))
	}
	entry = g.mostly(80, strings.ToLower(entry), entry, strings.ToUpper(entry))
	return g.mostly(60, "", ".", ".", ".", "*.", "*.", "*", "..", "http://", "x") + entry +
		g.mostly(70, "", ".", ".", ":8080", ":8080", ":80", ":443", ":", "/", "..")
}

func (g generator) addressEntry(addr netip.Addr) string {
	near := addr.AsSlice()
	near[g.IntN(len(near))] ^= 1 << g.IntN(8)
	other, _ := netip.AddrFromSlice(near)
	bits := g.IntN(addr.BitLen() + 1)
	text := addr.String()
	return g.pick(
		netip.PrefixFrom(addr, bits).Masked().String(),
		netip.PrefixFrom(other, bits).Masked().String(),
		netip.PrefixFrom(other, bits).String(),
		text+g.pick("/0", "/32", "/33", "/128", "/", "/08", "/8x", "/+8", "/-1", "/ 8", "/8/8", "/255.0.0.0", "/8:80"),
		bracket(text)+g.pick("", ":8080", ":80", ":443"),
		g.pick(addr.StringExpanded(), "::ffff:"+text, "0"+text, text+"%lo", "0.0.0.0/0", "::/0", "10/8", "10.1/8", "10.*", "10.1.", "*"),
	)
}
