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

// userNoProxyVariable returns the variable with which the user decides what goes into no_proxy, if they set one.
func (g *gate) userNoProxyVariable() (string, bool) {
	return g.userVars.defines("no_proxy", "additional_no_proxy", "additional_no_proxy_list")
}

// hostOrDomain is a no_proxy entry that is a name, with no port.
var hostOrDomain = regexp.MustCompile(`^\.?([a-zA-Z0-9]([\w-]*[a-zA-Z0-9])?\.)*[a-zA-Z]([\w-]*[a-zA-Z0-9])?$`)

func namesHosts(entry string) bool {
	_, notRange := netip.ParsePrefix(entry)
	_, notAddress := netip.ParseAddr(entry)
	return notRange == nil || notAddress == nil || hostOrDomain.MatchString(entry)
}

// exceptions lists the entries of the user's own no_proxy. Entries that take Ansible to work out are left out.
func (g *gate) exceptions() []string {
	names := []string{"additional_no_proxy", "additional_no_proxy_list"}
	if _, whole := g.userVars.defines("no_proxy"); whole {
		names = []string{"no_proxy"}
	}
	var entries []string
	vars := g.variables()
	for _, name := range names {
		for _, template := range texts(g.userVars[name]) {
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
		repository = "http://" + intranetPackages + "/debian"
		if _, own := g.userNoProxyVariable(); own {
			return "", "", errors.New("with skip_http_proxy_on_os_packages, give --apt-mirror a URL whose host your no_proxy covers")
		}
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
