package observer

import (
	"maps"
	"net"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/net/bpf"
	"golang.org/x/net/publicsuffix"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/agent/netcfg"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// A program whose lookup fails never dials, so the filter would not see where it wanted to go.
// The observer therefore notes the source port of each DNS query's process, reads
// the queries and answers from a packet capture, and reports the names that got no address.

const dnsPort = 53

// dnsPackets keeps datagrams from or to port 53. Skips count instructions.
var dnsPackets = netcfg.Transport(
	/* 0 */ bpf.JumpIf{Val: unix.IPPROTO_UDP, SkipFalse: 5},
	/* 1 */ bpf.LoadIndirect{Off: 0, Size: 2},
	/* 2 */ bpf.JumpIf{Val: dnsPort, SkipTrue: 2},
	/* 3 */ bpf.LoadIndirect{Off: 2, Size: 2},
	/* 4 */ bpf.JumpIf{Val: dnsPort, SkipFalse: 1},
	/* 5 */ bpf.RetConstant{Val: 1 << 16},
)

// lookupOnly lists the programs that resolve a name without meaning to connect to it.
// The DNS servers among them act for clients, whose own queries are followed.
var lookupOnly = []string{
	"getent", "dig", "host", "nslookup", "drill", "delv", "kdig", "resolvectl", "hostname", "dnsdomainname", "sudo", "sshd",
	"dnsmasq", "unbound", "named", "coredns", "node-cache", "aardvark-dns",
}

// dockerResolver answers inside a container's own network namespace, where the capture cannot see.
var dockerResolver = netip.MustParseAddr("127.0.0.11")

func onlyLooksUp(pid int) bool {
	args, _ := readList(pid, "cmdline")
	if path.Base(args[0]) == "busybox" && len(args) > 1 {
		args = args[1:]
	}
	return slices.Contains(lookupOnly, path.Base(args[0]))
}

// nscdSocket is where glibc first tries every lookup, whether or not nscd runs.
const nscdSocket = "/run/nscd/socket"

// fetchers are the programs that are run only to reach a host. http and https are apt's.
var fetchers = []string{"curl", "wget", "git-remote-http", "git-remote-https", "http", "https"}

// noteLookupWithoutDNS is for a node whose nsswitch.conf leaves DNS out, so that a failed lookup sends no query at all.
func (o *Observer) noteLookupWithoutDNS(thread int) {
	if exe, _ := os.Readlink(procPath(thread, "exe")); !slices.Contains(fetchers, path.Base(exe)) {
		return
	}
	if text, _ := os.ReadFile(procPath(thread, "root/etc/nsswitch.conf")); usesDNS(string(text)) {
		return
	}
	attempt := wire.Attempt{Time: time.Now()}
	if pid, err := processOf(thread); err == nil && o.identify(pid, &attempt, true) == nil {
		o.lookups.expect(attempt, resolverConfig{})
	}
}

// usesDNS reads nsswitch.conf. With no hosts line, glibc uses DNS.
func usesDNS(nsswitch string) bool {
	for line := range strings.Lines(nsswitch) {
		line, _, _ = strings.Cut(line, "#")
		if sources, found := strings.CutPrefix(strings.TrimSpace(line), "hosts:"); found {
			return slices.ContainsFunc(strings.Fields(sources), func(source string) bool { return source == "dns" || source == "resolve" })
		}
	}
	return true
}

// resolverConfig is a process's resolv.conf.
type resolverConfig struct {
	*dns.ClientConfig
	overTCP bool
}

func readResolverConfig(pid int) resolverConfig {
	text, _ := os.ReadFile(procPath(pid, "root/etc/resolv.conf"))
	return parseResolverConfig(string(text))
}

func parseResolverConfig(text string) resolverConfig {
	config, err := dns.ClientConfigFromReader(strings.NewReader(text))
	if err != nil {
		config = &dns.ClientConfig{Ndots: 1}
	}
	if len(config.Servers) == 0 {
		config.Servers = []string{"127.0.0.1", "::1"}
	}
	return resolverConfig{config, slices.Contains(strings.Fields(text), "use-vc")}
}

func (c resolverConfig) lists(server netip.Addr) bool {
	return slices.ContainsFunc(c.Servers, func(listed string) bool { return net.ParseIP(listed).Equal(server.AsSlice()) })
}

// lookups follows the DNS queries of a node's processes. It is safe for concurrent use.
type lookups struct {
	mu     sync.Mutex
	byPID  map[int]*querier
	byPort map[uint16]query
}

// querier is a process that uses DNS.
type querier struct {
	config resolverConfig
	// unsent is its attempt at one of its own DNS servers, until a packet shows that its queries do leave.
	unsent *wire.Attempt
	// names is keyed by what the program asked for, before a search domain was added.
	names map[string]*lookup
}

// query is the use of one source port.
type query struct {
	*querier
	attempt wire.Attempt
}

type lookup struct {
	wire.FailedLookup
	answered bool
}

func newLookups() *lookups { return &lookups{byPID: map[int]*querier{}, byPort: map[uint16]query{}} }

// expect notes that a process is about to send a query from attempt.Port, or has no DNS server to send it to.
func (l *lookups) expect(attempt wire.Attempt, config resolverConfig) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.byPID[attempt.Actor.PID]
	if q == nil {
		q = &querier{names: map[string]*lookup{}}
		l.byPID[attempt.Actor.PID] = q
		// Programs also connect to a public server's port 53 only to learn their own address.
		if !attempt.To.IsValid() || config.lists(attempt.To.Addr()) {
			q.unsent = &attempt
		}
	}
	if attempt.To.IsValid() {
		q.config, l.byPort[attempt.Port] = config, query{q, attempt}
	}
}

// dialled notes that a process has gone on to connect somewhere, so a query that was not captured did not stop it.
func (l *lookups) dialled(pid int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if q := l.byPID[pid]; q != nil {
		q.unsent = nil
	}
}

// add takes a captured query or answer.
func (l *lookups) add(packet netcfg.Packet) {
	l.mu.Lock()
	defer l.mu.Unlock()
	port := packet.From.Port()
	if port == dnsPort {
		port = packet.To.Port()
	}
	q, known := l.byPort[port]
	if !known {
		return
	}
	q.unsent = nil
	var message dns.Msg
	// A truncated answer may not parse. The client then asks again over TCP, so the name does have addresses.
	if err := message.Unpack(packet.Payload); err != nil && !message.Truncated || len(message.Question) != 1 {
		return
	}
	if kind := message.Question[0].Qtype; kind != dns.TypeA && kind != dns.TypeAAAA {
		return
	}
	asked := strings.ToLower(strings.TrimSuffix(message.Question[0].Name, "."))
	name := q.withoutSearchDomain(asked)
	entry := q.names[name]
	if entry == nil {
		if message.Response {
			return
		}
		entry = &lookup{FailedLookup: wire.FailedLookup{Attempt: q.attempt, Name: asked}}
		q.names[name] = entry
	}
	if !strings.Contains(name, ".") || hasPublicSuffix(name) {
		entry.Name = name
	}
	entry.To = q.attempt.To
	entry.answered = entry.answered || message.Truncated || slices.ContainsFunc(message.Answer, isAddress)
}

// withoutSearchDomain undoes what a resolver does with resolv.conf's search list. A name with at least ndots dots is tried as it is first.
func (q *querier) withoutSearchDomain(asked string) string {
	shortest := asked
	for _, domain := range q.config.Search {
		name, found := strings.CutSuffix(asked, "."+strings.ToLower(strings.TrimSuffix(domain, ".")))
		if found && len(name) < len(shortest) && (strings.Count(name, ".") < q.config.Ndots || q.names[name] != nil) {
			shortest = name
		}
	}
	return shortest
}

// hasPublicSuffix tells a whole name from one that needs its search domain, such as kubernetes.default.
func hasPublicSuffix(name string) bool {
	top := name[strings.LastIndex(name, ".")+1:]
	_, listed := publicsuffix.PublicSuffix(top)
	return listed || top == "test" || top == "example" || top == "invalid"
}

// isAddress does not count 0.0.0.0, with which a filtering resolver blocks a name.
func isAddress(record dns.RR) bool {
	switch r := record.(type) {
	case *dns.A:
		return !r.A.IsUnspecified()
	case *dns.AAAA:
		return !r.AAAA.IsUnspecified()
	}
	return false
}

// answerTime is how long a running process's query counts as under way, not as failed.
const answerTime = time.Second

// underWay errs towards true, since packets are read only a few times a second.
func (l *lookups) underWay(now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for pid, q := range l.byPID {
		open := q.unsent != nil && now.Sub(q.unsent.Time) < answerTime
		for _, entry := range q.names {
			open = open || !entry.answered && now.Sub(entry.Time) < answerTime
		}
		if open && !exited(pid) {
			return true
		}
	}
	return false
}

func (l *lookups) pids() []int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.byPID))
}

// takeFailed returns the failed lookups of the processes that have ended and, at the end of a step, those of all others.
// A running process may still get its answer from its next DNS server, so it is given until then.
func (l *lookups) takeFailed(now time.Time, ended []int, endOfStep bool) (failed []wire.FailedLookup) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for pid, q := range l.byPID {
		over := slices.Contains(ended, pid)
		old := func(attempt *wire.Attempt) bool { return now.Sub(attempt.Time) >= answerTime }
		if q.unsent != nil && (over || endOfStep && old(q.unsent)) {
			failed, q.unsent = append(failed, wire.FailedLookup{Attempt: *q.unsent}), nil
		}
		for name, entry := range q.names {
			if over || old(&entry.Attempt) && (entry.answered || endOfStep) {
				if delete(q.names, name); !entry.answered {
					failed = append(failed, entry.FailedLookup)
				}
			}
		}
		if over {
			delete(l.byPID, pid)
		}
	}
	if len(ended) > 0 {
		maps.DeleteFunc(l.byPort, func(_ uint16, q query) bool { return l.byPID[q.attempt.Actor.PID] != q.querier })
	}
	slices.SortFunc(failed, func(a, b wire.FailedLookup) int { return a.Time.Compare(b.Time) })
	return failed
}
