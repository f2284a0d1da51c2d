package scenario

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

var (
	packageFormats = []string{"deb", "rpm"}
	dependency     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9+._-]*( \((<<|<=|=|>=|>>) [A-Za-z0-9][A-Za-z0-9+._~:-]*\))?$`)
	packagedUnit   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9:_.@-]*\.(service|socket|timer|path|target|mount|slice)$`)
)

func (c *checker) proxy(s *Scenario) {
	p := s.Proxy
	if p.Auth != nil {
		if c.required("proxy.auth.user", p.Auth.User) && (strings.Contains(p.Auth.User, ":") || hasControl(p.Auth.User)) {
			c.fault("proxy.auth.user", "Basic authentication allows no colon or control character in a user name")
		}
		if p.Auth.Password == "" {
			c.fault("proxy.auth.password", "is missing or empty: quote a password that starts with # or &, or is null")
		} else if hasControl(p.Auth.Password) {
			c.fault("proxy.auth.password", "Basic authentication allows no control character or line break in a password")
		}
	}
	for i, host := range p.Allow {
		c.hostGlob(item("proxy.allow", i), host)
	}
	for i, host := range p.Deny {
		c.hostGlob(item("proxy.deny", i), host)
	}
	for i, port := range p.ConnectPorts {
		if port < 1 || port > 65535 {
			c.fault(item("proxy.connect_ports", i), "%d is not a port from 1 to 65535", port)
		}
	}
	for i, f := range p.Faults {
		at := item("proxy.faults", i)
		c.stepName(s, at+".step", f.Step)
		c.proxyFault(at, f)
	}
}

func (c *checker) hostGlob(at, host string) {
	if c.required(at, host) && strings.ContainsAny(host, "/,@ \t\n") {
		c.fault(at, "%q is not one host or glob such as *.example.test", written(host))
	}
}

func (c *checker) proxyFault(at string, f Fault) {
	if f.Host != "" {
		c.hostGlob(at+".host", f.Host)
	}
	c.positive(at+".count", int64(f.Count))
	c.positive(at+".delay", int64(f.Delay))
	c.positive(at+".throttle", f.Throttle)
	c.positive(at+".reset_after", f.ResetAfter)
	if f.Status != 0 && (f.Status < 400 || f.Status > 599) {
		c.fault(at+".status", "%d is not an HTTP error status from 400 to 599", f.Status)
	}
	if f.Outage && (f.Status != 0 || f.Throttle != 0 || f.ResetAfter != 0) {
		c.fault(at+".outage", "sends no answer, so it cannot go with status, throttle or reset_after")
	}
	spelt := slices.ContainsFunc([]string{"delay", "throttle", "reset_after"}, func(key string) bool { return c.given(at + "." + key) })
	if f == (Fault{Host: f.Host, Step: f.Step, Count: f.Count}) && !spelt && !c.unread[at+".status"] && !c.unread[at+".outage"] {
		c.fault(at, "does nothing: give it status, delay, throttle, reset_after or outage")
	}
}

func (c *checker) internet(in Internet) {
	choice(c, "internet.direct", in.Direct)
	seen := map[string]string{}
	for i, file := range in.Files {
		at := item("internet.files", i)
		if c.url(at+".url", file.URL) {
			c.unique(seen, at+".url", file.URL)
		}
		c.servedFile(at, file, in.Packages)
	}
	c.standIns(in, seen)
	c.gitRepositories(in.Git)
	for i, name := range in.DistributionPackages {
		if at := item("internet.distribution_packages", i); c.required(at, name) && !packageName.MatchString(name) {
			c.fault(at, "%q is not a package name", written(name))
		}
	}
	for i, image := range in.Images {
		at := item("internet.images", i) + ".name"
		if !c.required(at, image.Name) {
			continue
		}
		if !isImagePattern(image.Name) {
			c.fault(at, "%q is not an image reference such as registry.example.test/name:tag, with * only after the host", written(image.Name))
		}
		c.unique(seen, at, image.Name)
	}
	for i, p := range in.Packages {
		c.servedPackage(item("internet.packages", i), p)
	}
}

func (c *checker) servedFile(at string, f File, packages []Package) {
	var content string
	for _, source := range [][2]string{{"text", f.Text}, {"path", f.Path}, {"redirect", f.Redirect}, {"key_of", f.KeyOf}, {"checksum_of", f.ChecksumOf}} {
		if key := source[0]; source[1] != "" {
			if content != "" && (content != "text" || key != "checksum_of") {
				c.fault(at+"."+key, "a file has %s or %s, not both", content, key)
			}
			content = key
		}
	}
	for _, link := range [][2]string{{"redirect", f.Redirect}, {"checksum_of", f.ChecksumOf}} {
		if u, err := url.Parse(link[1]); err != nil || u.Scheme != "" {
			c.url(at+"."+link[0], link[1])
		}
	}
	switch {
	case f.Status == 0:
	case f.Status < 200 || f.Status > 599:
		c.fault(at+".status", "%d is not an HTTP status from 200 to 599", f.Status)
	case f.Redirect != "" && f.Status/100 != 3:
		c.fault(at+".status", "%d is not the status of a redirect, such as 301 or 307", f.Status)
	}
	if f.Headers != nil {
		for _, name := range slices.Sorted(maps.Keys(*f.Headers)) {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue((*f.Headers)[name]) {
				c.fault(child(at+".headers", name), "is not an HTTP header: a name has no space or colon, and a value no line break")
			}
		}
	}
	isKeyed := func(p Package) bool { return strings.TrimSuffix(p.Repository, "/") == strings.TrimSuffix(f.KeyOf, "/") }
	if f.KeyOf != "" && !slices.ContainsFunc(packages, isKeyed) {
		c.fault(at+".key_of", "no entry of internet.packages has the repository %q", written(f.KeyOf))
	}
}

func (c *checker) url(at, text string) bool {
	if !c.required(at, text) {
		return false
	}
	why := badURL(text)
	if why != "" {
		c.fault(at, "%q %s", written(text), why)
	}
	return why == ""
}

func (c *checker) servedPackage(at string, p Package) {
	if c.url(at+".repository", p.Repository) && strings.ContainsAny(p.Repository, "*?") {
		c.fault(at+".repository", "%q is a base URL, so it cannot hold * or a query", written(p.Repository))
	}
	c.oneOf(at+".format", "value", p.Format, packageFormats)
	extras := len(p.Depends) + len(p.Units) + len(p.Scripts)
	if p.Path != "" {
		if len(p.Files) > 0 {
			c.fault(at+".files", "a package has files or path, not both")
		}
		if extras > 0 {
			c.fault(at+".path", "a real package has its own dependencies, units and scripts: leave those keys out")
		}
		return
	}
	if p.Name == "" && p.Version == "" && len(p.Files)+extras == 0 {
		return // an empty repository
	}
	if c.required(at+".name", p.Name) && !packageName.MatchString(p.Name) {
		c.fault(at+".name", "%q is not a package name", written(p.Name))
	}
	if p.Version != "" && !packageVersion.MatchString(p.Version) {
		c.fault(at+".version", "%q is not a package version such as 1.2.3-1", written(p.Version))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		c.absolute(child(at+".files", name), name)
	}
	for i, needed := range p.Depends {
		if !dependency.MatchString(needed) {
			c.fault(item(at+".depends", i), "%q is not a dependency such as runc or runc (>= 1.1)", written(needed))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Units)) {
		if c.required(child(at+".units", name), p.Units[name]) && !packagedUnit.MatchString(name) {
			c.fault(child(at+".units", name), "%q is not the name of a unit, such as agent.service", written(name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Scripts)) {
		c.oneOf(child(at+".scripts", name), "script", name, []string{"preinst", "postinst", "prerm", "postrm"})
	}
}
