package scenario

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
)

const (
	maxNodes = 200
	maxSteps = 1000
	// controller is the name that the lab gives to the machine that runs Ansible.
	controller = "controller"
)

var userName = regexp.MustCompile(`^[A-Za-z_][\w.-]{0,31}$`)

// choices lists the values of each enumerated type, for validation and for the schema.
var choices = map[reflect.Type][]string{
	reflect.TypeFor[Network]():             {string(IPv4), string(DualStack), string(IPv6)},
	reflect.TypeFor[ProxyChoice]():         {string(FirstProxy), string(SecondProxy), string(NoProxy)},
	reflect.TypeFor[SettingsExpectation](): {string(Unchanged), string(Absent)},
	reflect.TypeFor[RestartsExpectation](): {string(NoRestarts)},
	reflect.TypeFor[Direct]():              {string(Refuse), string(Serve)},
	reflect.TypeFor[Use]():                 {string(Required), string(Configured), string(Allowed), string(Forbidden)},
	severityType:                           {string(Error), string(Warning), string(Off)},
}

// Validate checks a scenario that was built in Go, without touching the disk.
// Unlike a file, it may leave out Version, and Steps if they are given later.
// The error lists every fault, one a line.
func (s *Scenario) Validate() error {
	c := &checker{}
	c.scenario(s)
	return c.err()
}

// ValidateSteps checks steps that are to run in the scenario's lab, and that
// the local files which they or the scenario name exist.
func (s *Scenario) ValidateSteps(steps ...Step) error {
	with := *s
	with.Steps = steps
	c := &checker{}
	c.hide(s.Proxy.Auth)
	c.steps(&with)
	c.localFiles(&with)
	return c.err()
}

func (c *checker) scenario(s *Scenario) {
	c.hide(s.Proxy.Auth)
	if s.Version != 0 && s.Version != Version {
		c.fault("version", "must be %d, not %d", Version, s.Version)
	}
	if why := badFolderName(s.Name); s.Name != "" && why != "" {
		c.fault("name", "%q cannot name the output folder: %s", written(s.Name), why)
	}
	choice(c, "network", s.Network)
	c.nodes(s)
	c.ansible(s.Ansible)
	c.proxy(s)
	c.internet(s.Internet)
	for i, entry := range s.Internal {
		if why := badInternalEntry(entry); why != "" {
			c.fault(item("internal", i), "%q %s", written(entry), why)
		}
	}
	for i, pattern := range s.Watch {
		c.absolute(item("watch", i), pattern)
	}
	c.steps(s)
	c.components(s)
	c.rules(s.Rules)
}

// choice checks an enumerated value that may be left out.
func choice[T ~string](c *checker, at string, value T) {
	c.oneOf(at, "value", string(value), choices[reflect.TypeFor[T]()])
}

func (c *checker) oneOf(at, what, value string, known []string) {
	if value == "" || slices.Contains(known, value) {
		return
	}
	if len(c.faults) == maxFaults {
		c.dropped++
		return
	}
	c.fault(at, "unknown %s %q: %s", what, written(value), advice(value, known))
}

func (c *checker) required(at, value string) bool {
	if strings.TrimSpace(value) == "" {
		c.fault(at, "is missing or empty")
		return false
	}
	return true
}

func (c *checker) absolute(at, value string) {
	if c.required(at, value) && !path.IsAbs(value) {
		c.fault(at, "%q is a path on a node, so it must start with /", written(value))
	}
}

// unique reports a second use of key. seen maps keys to the paths of their first use.
func (c *checker) unique(seen map[string]string, at, key string) {
	if first, ok := seen[key]; ok {
		c.fault(at, "%q is a duplicate of %s", written(key), first)
	} else {
		seen[key] = at
	}
}

// stepName checks a reference to a step, unless the steps are yet to be given.
func (c *checker) stepName(s *Scenario, at, name string) {
	if name == "" || len(s.Steps) == 0 || len(s.Steps) > maxSteps {
		return
	}
	names := make([]string, len(s.Steps))
	for i, step := range s.Steps {
		names[i] = step.Name
	}
	c.oneOf(at, "step", name, names)
}

func (s *Scenario) nodeNames() []string {
	var names []string
	for _, node := range s.Nodes[:min(len(s.Nodes), maxNodes)] {
		names = append(names, node.Name)
	}
	return names
}

func (c *checker) nodes(s *Scenario) {
	if len(s.Nodes) == 0 {
		c.fault("nodes", "needs at least one node")
	}
	if len(s.Nodes) > maxNodes {
		c.fault("nodes", "has %d nodes, and the limit is %d", len(s.Nodes), maxNodes)
		return
	}
	seen := map[string]string{}
	for i, node := range s.Nodes {
		at := item("nodes", i)
		if c.required(at+".name", node.Name) {
			if why := badNodeName(node.Name); why != "" {
				c.fault(at+".name", "%q cannot name a node: %s", written(node.Name), why)
			}
			c.unique(seen, at+".name", strings.ToLower(node.Name))
		}
		c.groups(at+".groups", node.Groups)
		c.image(at+".image", node.Image)
		for j, name := range node.Packages {
			if !installable.MatchString(name) {
				c.fault(item(at+".packages", j), "%q is not one package name", written(name))
			}
		}
		if node.User != "" && !userName.MatchString(node.User) {
			c.fault(at+".user", "%q cannot name a user: use at most 32 letters, digits, _, - and ., and start with a letter or _", written(node.User))
		}
		c.vars(at+".vars", node.Vars)
		c.stepName(s, at+".joins", node.Joins)
		if node.LoginProxy != nil && strings.ContainsAny(node.LoginProxy.NoProxy, "\r\n\x00") {
			c.fault(at+".login_proxy.no_proxy", "must be one line")
		}
		if node.PodGuard != nil {
			c.podGuard(at+".pod_guard", *node.PodGuard)
		}
	}
}

func (c *checker) podGuard(at string, guard PodGuard) {
	if guard.File != "" {
		c.absolute(at+".file", guard.File)
	}
	if guard.Runc != "" {
		c.absolute(at+".runc", guard.Runc)
		if guard.Runc == guard.File {
			c.fault(at+".runc", "is also the guard's file: have the real runc installed elsewhere")
		}
	}
}

func (c *checker) groups(at string, groups []string) {
	for i, group := range groups {
		if !groupName.MatchString(group) {
			c.fault(item(at, i), "%q is not one group name: use letters, digits, _, - and .", written(group))
		}
	}
}

func (c *checker) image(at, ref string) {
	if ref != "" && !isImageReference(ref) {
		c.fault(at, "%q is not an image reference such as registry.example.test/name:tag", written(ref))
	}
}

func (c *checker) vars(at string, vars Vars) {
	if _, err := json.Marshal(vars); err != nil {
		c.fault(at, "cannot be passed to Ansible: %v", err)
	}
}

var roleName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

func (c *checker) ansible(a Ansible) {
	c.image("ansible.image", a.Image)
	c.vars("ansible.vars", a.Vars)
	c.groups("ansible.groups", a.Groups)
	c.copies("ansible.copy", a.Copy)
	if a.Alias != "" && !roleName.MatchString(a.Alias) {
		c.fault("ansible.alias", "%q cannot name a role or a collection: want a name such as acme.web", written(a.Alias))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		if name == "" || strings.ContainsAny(name, "= \x00") {
			c.fault("ansible.env", "%q cannot name an environment variable", written(name))
		}
	}
}

func (c *checker) components(s *Scenario) {
	forbidden := map[string]bool{}
	nodes := append(s.nodeNames(), controller)
	for i, component := range s.Components {
		at := item("components", i)
		if c.required(at+".name", component.Name) && hasControl(component.Name) {
			c.fault(at+".name", "%q holds a control character", written(component.Name))
		}
		if component.Match == (Match{}) {
			c.fault(at+".match", "needs at least one of unit, exe, task, role, file, node and pod; node: \"*\" matches everything")
		}
		if pattern := component.Match.Node; !slices.ContainsFunc(nodes, func(name string) bool { return glob.Match(pattern, name) }) {
			c.oneOf(at+".match.node", "node", pattern, nodes)
		}
		if component.Proxy == "" {
			c.fault(at+".proxy", "is missing: choose from required, configured, allowed, forbidden")
			continue
		}
		choice(c, at+".proxy", component.Proxy)
		c.oneOf(at+".client", "client", component.Client, clientNames())
		if m := component.Match; component.Proxy == Configured && m.Task+m.Role+m.Pod != "" {
			c.fault(at+".match", "a configured component is a systemd service, which has no task, role or pod: match it by unit, exe or file")
		}
		if component.Undecided && (component.Proxy != Allowed || component.Match.Unit == "") {
			c.fault(at+".undecided", "goes only with proxy: allowed and match.unit; once you have decided, remove it")
		}
		if was, ok := forbidden[component.Name]; ok && was != (component.Proxy == Forbidden) {
			c.fault(at+".proxy", "%q is forbidden in one entry and not in another: give them different names", written(component.Name))
		}
		forbidden[component.Name] = component.Proxy == Forbidden
	}
}

func (c *checker) rules(rules map[string]Severity) {
	known := rulebook.Names()
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		at := child("rules", name)
		c.required(at, name)
		c.oneOf(at, "rule", name, known)
		if rules[name] == "" {
			c.fault(at, "needs a severity: choose from error, warning, off")
		}
		choice(c, at, rules[name])
	}
}
