package gateway

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/miekg/dns"
	"golang.org/x/crypto/ssh"

	"github.com/proxygate/proxygate/fakeproxy"
	"github.com/proxygate/proxygate/fakeproxy/ca"
	"github.com/proxygate/proxygate/harness/internal/agent/gateway/fakedns"
	"github.com/proxygate/proxygate/harness/internal/internet"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// world is all that a node can reach besides other nodes.
type world struct {
	description wire.World
	zone        *zone.Zone
	added       *addedAddresses
	// names holds the lab's own hosts.
	names map[string][]netip.Addr
	// served holds the hosts that the fake internet or the mirror has content for, and those that the mirror has redirected to.
	served sync.Map
	// content takes the place of description.Content. internetConfig is what stays the same when it is replaced.
	content        atomic.Pointer[content]
	internetConfig internet.Config

	internetCA, proxyCA *ca.Authority
	dns                 *fakedns.Server
	listeners           *listeners
	proxies             []*fakeproxy.Proxy
	proxyAddresses      []netip.AddrPort
}

// newWorld starts the world. fromHost has the parts of the fake internet's configuration that ask the host.
func newWorld(description wire.World, recorder *recorder, added *addedAddresses, fromHost internet.Config) (_ *world, err error) {
	w := &world{description: description, added: added, internetConfig: fromHost, zone: zone.New(description.Internal), names: map[string][]netip.Addr{}}
	network := description.Network
	for _, member := range description.Members {
		addresses := wire.Addresses(member.Prefixes)
		w.zone.AddNode(member.Name, addresses...)
		w.names[zone.Host(member.Name)] = addresses[:len(wire.Main.Addresses(network, wire.GatewayHost))]
	}
	for _, proxy := range wire.Proxies {
		w.names[proxy.Name] = wire.Main.Addresses(network, proxy.Host)
	}
	if w.internetCA, err = ca.New("proxygate fake internet"); err != nil {
		return nil, err
	}
	if w.proxyCA, err = ca.New("proxygate intercepting proxy"); err != nil {
		return nil, err
	}
	w.internetConfig.CA, w.internetConfig.Miss = w.internetCA, recorder.miss
	w.internetConfig.Redirected = func(endpoint string) {
		if err := w.serveRedirectTarget(endpoint); err != nil {
			recorder.gap("the fake internet could not serve %s, to which the mirror redirects: %v", endpoint, err)
		}
	}
	w.internetConfig.Failed = func(_ netip.AddrPort, url string, err error) {
		recorder.gap("the fake internet could not serve %s: %v", url, err)
	}
	w.dns = fakedns.New(fakedns.Config{IPv4: network != scenario.IPv6, IPv6: wire.HasIPv6(network), Known: w.known, Lookup: recorder.lookup})
	w.listeners = newListeners(w)
	if err := w.serve(description.Content); err != nil {
		return nil, err
	}
	errs := []error{w.serveDNS()}
	for _, proxy := range wire.Proxies {
		errs = append(errs, w.startProxy(proxy, recorder))
	}
	return w, errors.Join(errs...)
}

func (w *world) isServed(host string) bool {
	_, ok := w.served.Load(host)
	return ok
}

// serveRedirectTarget lets a client follow a redirect to an intranet host that the mirror has not recorded yet.
func (w *world) serveRedirectTarget(endpoint string) error {
	host := zone.Host(endpoint)
	if _, isNode := w.nodeAddress(host); isNode {
		return nil
	}
	w.served.Store(host, true)
	return w.listeners.add(endpoint)
}

// known answers for the lab's own hosts, and says that an internal name with
// nothing behind it does not exist. Were it to resolve, a search domain would
// turn an outside name into an internal one and hide a bypass.
func (w *world) known(name string) ([]netip.Addr, bool) {
	name = zone.Host(name)
	if addresses, ok := w.names[name]; ok {
		return addresses, true
	}
	return nil, w.zone.Internal(name) && !w.isServed(name)
}

func (w *world) serveDNS() error {
	for _, address := range wire.Main.Addresses(w.description.Network, wire.GatewayHost) {
		at := netip.AddrPortFrom(address, 53).String()
		packets, packetsErr := net.ListenPacket("udp", at)
		streams, streamsErr := net.Listen("tcp", at)
		if err := errors.Join(packetsErr, streamsErr); err != nil {
			return err
		}
		for _, server := range []*dns.Server{{PacketConn: packets, Handler: w.dns}, {Listener: streams, Handler: w.dns}} {
			go func() { _ = server.ActivateAndServe() }()
		}
	}
	return nil
}

func (w *world) startProxy(place wire.Proxy, recorder *recorder) (err error) {
	options := w.description.Proxy
	config := fakeproxy.Config{
		Dial: w.dial, Roots: w.internetCA.Pool(), Allow: allowingDistribution(options.Allow), Deny: options.Deny, ConnectPorts: options.ConnectPorts,
		Record: func(exchange fakeproxy.Exchange) { recorder.exchange(place.Choice, exchange) },
	}
	if options.Auth != nil {
		config.Auth = &fakeproxy.Auth{User: options.Auth.User, Password: options.Auth.Password}
	}
	if options.Intercept {
		authority := w.proxyCA.Certificate()
		config.Intercept = &authority
	}
	if options.TLS {
		if config.TLS, err = w.internetCA.Leaf(place.Name); err != nil {
			return err
		}
	}
	for _, fault := range options.Faults {
		config.Faults = append(config.Faults, fakeproxy.Fault(fault))
	}
	proxy, err := fakeproxy.New(config)
	if err != nil {
		return err
	}
	w.proxies = append(w.proxies, proxy)
	for _, address := range w.names[place.Name] {
		at := netip.AddrPortFrom(address, wire.ProxyPort)
		listener, err := net.Listen("tcp", at.String())
		if err != nil {
			return err
		}
		w.proxyAddresses = append(w.proxyAddresses, at)
		go func() { recorder.gap("the %s proxy has stopped: %v", place.Choice, proxy.Serve(listener)) }()
	}
	return nil
}

// dial is the proxies' way out. Like a corporate proxy, they cannot reach into the cluster.
func (w *world) dial(ctx context.Context, network, target string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	host = zone.Host(host)
	node, isNode := w.nodeAddress(host)
	current := w.content.Load()
	if isNode && current.Internet.Direct == scenario.Serve {
		return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(node.String(), port))
	}
	if (isNode || w.zone.Internal(host)) && !w.isServed(host) {
		return nil, fmt.Errorf("%s is internal, and the proxy cannot reach it", host)
	}
	return current.internet.Dial(ctx, target, fakeproxy.ClientAddr(ctx))
}

func (w *world) nodeAddress(host string) (netip.Addr, bool) {
	address, _ := netip.ParseAddr(host)
	for _, member := range w.description.Members {
		addresses := wire.Addresses(member.Prefixes)
		if zone.Host(member.Name) == host {
			return addresses[0], true
		}
		if slices.Contains(addresses, address) {
			return address, true
		}
	}
	return address, w.added.has(address)
}

func (w *world) begin(phase wire.Phase) error {
	for _, proxy := range w.proxies {
		proxy.SetStep(phase.Step)
	}
	return w.listeners.serveOutside(w.content.Load().Internet.Direct == scenario.Serve || phase.Proxy == scenario.NoProxy)
}

// canaryAddress is an outside address, from the ranges kept for documentation, on a port that nothing serves.
func (w *world) canaryAddress() netip.AddrPort {
	if w.description.Network == scenario.IPv6 {
		return netip.MustParseAddrPort("[3fff::ca]:47")
	}
	return netip.MustParseAddrPort("192.0.2.202:47")
}

// welcome is the part of a node's greeting that is the same for all.
func (w *world) welcome() (wire.Welcome, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return wire.Welcome{}, err
	}
	private, privateErr := ssh.MarshalPrivateKey(key, "")
	public, publicErr := ssh.NewPublicKey(key.Public())
	if err := errors.Join(privateErr, publicErr); err != nil {
		return wire.Welcome{}, err
	}
	return wire.Welcome{
		Gateways: wire.Main.Addresses(w.description.Network, wire.GatewayHost), Proxies: w.proxyAddresses,
		InternetCA: w.internetCA.PEM(), ProxyCA: w.proxyCA.PEM(), AptKey: w.content.Load().internet.AptKey(),
		SSHPrivate: pem.EncodeToMemory(private), SSHPublic: ssh.MarshalAuthorizedKey(public),
	}, nil
}
