package kubespray

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/policy/zone"
)

// noProxyVariables are those that decide what goes into no_proxy.
var noProxyVariables = []string{"no_proxy", "additional_no_proxy", "additional_no_proxy_list"}

// ownVariables merges what the profile and the user set.
func (g *gate) ownVariables() variables { return g.profileVariables().overriddenBy(g.userVars) }

// ownNoProxyVariable returns the one of noProxyVariables that the profile or the user sets, if any.
func (g *gate) ownNoProxyVariable() (string, bool) {
	return g.ownVariables().defines(noProxyVariables...)
}

// hasIntranet reports whether no_proxy is meant to cover the gate's intranet.
func (g *gate) hasIntranet() bool {
	_, own := g.ownNoProxyVariable()
	return !own && !g.profile.Gate.SkipIntranet || slices.Contains(g.exceptions(), intranet)
}

// hostOrDomain is a no_proxy entry that is a name, with no port.
var hostOrDomain = regexp.MustCompile(`^\.?([a-zA-Z0-9]([\w-]*[a-zA-Z0-9])?\.)*[a-zA-Z]([\w-]*[a-zA-Z0-9])?$`)

func namesHosts(entry string) bool {
	_, notRange := netip.ParsePrefix(entry)
	_, notAddress := netip.ParseAddr(entry)
	return notRange == nil || notAddress == nil || hostOrDomain.MatchString(entry)
}

// exceptions lists the entries of the no_proxy that the profile or the user sets. Entries that take Ansible to work out are left out.
func (g *gate) exceptions() []string {
	own, names := g.ownVariables(), []string{"additional_no_proxy", "additional_no_proxy_list"}
	if _, whole := own.defines("no_proxy"); whole {
		names = []string{"no_proxy"}
	}
	var entries []string
	vars := g.variables()
	for _, name := range names {
		for _, template := range texts(own[name]) {
			// What cannot be expanded becomes *, which must not be mistaken for a wildcard that the user wrote.
			text := vars.expand(strings.ReplaceAll(template, "*.", "."))
			for entry := range strings.SplitSeq(text, ",") {
				if entry = strings.TrimSpace(entry); namesHosts(entry) && !zone.New(nil).Internal(entry) {
					entries = append(entries, entry)
				}
			}
		}
	}
	return entries
}

// aptRepository is the URL in the nodes' sources.list, and its host.
func (g *gate) aptRepository() (repository, host string, err error) {
	repository = cmp.Or(g.AptMirror, "http://packages.example.test/debian")
	if g.AptMirror == "" && g.variables().on("skip_http_proxy_on_os_packages") {
		// Whoever installs packages without the proxy has a mirror on the intranet.
		domains := []string{intranet}
		if !g.hasIntranet() {
			domains = slices.DeleteFunc(g.exceptions(), func(entry string) bool { return !hostOrDomain.MatchString(entry) })
		}
		if len(domains) == 0 {
			return "", "", errors.New("with skip_http_proxy_on_os_packages, give --apt-mirror a URL whose host your no_proxy covers")
		}
		repository = "http://apt." + strings.TrimPrefix(domains[0], ".") + "/debian"
	}
	u, err := url.Parse(repository)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(repository, "' \t\n") {
		return "", "", fmt.Errorf("the apt mirror %q is not an http or https URL", repository)
	}
	return repository, u.Hostname(), nil
}

// internalHosts lists the load balancer, the service and pod ranges and the service domains.
func internalHosts(vars variables) []string {
	var hosts []string
	add := func(name string) {
		if value, ok := vars.plain(name); ok && value != "localhost" && !slices.Contains(hosts, value) {
			hosts = append(hosts, value)
		}
	}
	if balancer, ok := vars["loadbalancer_apiserver"].(map[string]any); ok {
		add("apiserver_loadbalancer_domain_name")
		if address, _ := balancer["address"].(string); address != "" {
			if _, err := netip.ParseAddr(address); err == nil {
				hosts = append(hosts, address)
			}
		}
	}
	if !vars.off("ipv4_stack") {
		add("kube_service_addresses")
		add("kube_pods_subnet")
	}
	if vars.on("ipv6_stack") || vars.on("enable_dual_stack_networks") {
		add("kube_service_addresses_ipv6")
		add("kube_pods_subnet_ipv6")
	}
	hosts = append(hosts, "svc")
	if domain, ok := vars.plain("dns_domain"); ok {
		hosts = append(hosts, "svc."+domain)
	}
	return hosts
}
