// Package scenario describes a lab, the steps to run in it and the policy to
// judge them by. It reads and checks scenario files; it starts nothing.
package scenario

import "time"

// Version is the scenario format that this release writes.
const Version = 1

// Scenario is one scenario file. docs/scenario.md is its reference.
type Scenario struct {
	Version int `json:"version"`
	// Name names the output folder. Default: the file's name.
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	// Notes are repeated in every report: stand-ins used, parts left out.
	Notes []string `json:"notes,omitempty"`
	Nodes []Node   `json:"nodes"`
	// Network is the lab's address family. Default: IPv4.
	Network  Network  `json:"network,omitempty"`
	Ansible  Ansible  `json:"ansible,omitzero"`
	Proxy    Proxy    `json:"proxy,omitzero"`
	Internet Internet `json:"internet,omitzero"`
	// Internal lists the names, addresses and ranges that must be reached
	// directly, besides the nodes and loopback. A name covers its subdomains.
	Internal []string `json:"internal,omitempty"`
	// Watch lists further files to read settings from, as absolute globs.
	Watch []string `json:"watch,omitempty"`
	Steps []Step   `json:"steps"`
	// Components say who may use the proxy. The first match wins.
	Components []Component `json:"components,omitempty"`
	// Rules overrides the severity of rules, by name.
	Rules map[string]Severity `json:"rules,omitempty"`

	// Dir is the folder that relative paths start from. Default: the working directory.
	Dir string `json:"-"`
}

// Network is the address family of a lab.
type Network string

// The address families.
const (
	IPv4      Network = "ipv4"
	DualStack Network = "dual"
	IPv6      Network = "ipv6"
)

// Node is a container that runs systemd and sshd.
type Node struct {
	Name string `json:"name"`
	// Groups are the node's Ansible groups.
	Groups []string `json:"groups,omitempty"`
	// Image is a built-in image or any image reference. Default: debian12.
	Image string `json:"image,omitempty"`
	// Packages are added to a built-in image when it is built.
	Packages []string `json:"packages,omitempty"`
	// User is an ordinary user with sudo, as whom Ansible and the controller's ssh log in. Default: root.
	User string `json:"user,omitempty"`
	// Vars are the node's Ansible host variables.
	Vars Vars `json:"vars,omitempty"`
	// Joins names the step before which the node starts. Default: the first.
	Joins string `json:"joins,omitempty"`
	// SecondAddress gives the node another address, in another subnet.
	SecondAddress bool `json:"second_address,omitempty"`
	// LoginProxy puts the proxy into /etc/environment before the first step.
	LoginProxy *LoginProxy `json:"login_proxy,omitempty"`
	// PodGuard keeps the node's privileged containers from changing the host.
	PodGuard *PodGuard `json:"pod_guard,omitempty"`
}

// PodGuard is a wrapper around runc.
type PodGuard struct {
	// File is the path at which the container runtime calls runc. Default: /usr/local/sbin/runc.
	File string `json:"file,omitempty"`
	// Runc is the real runc's path. Default: the first other runc on the runtime's PATH.
	Runc string `json:"runc,omitempty"`
}

// LoginProxy is a proxy that the node's administrator set for every login.
type LoginProxy struct {
	NoProxy string `json:"no_proxy,omitempty" redact:"name"`
}

// Vars are Ansible variables. proxygate passes them on, and Ansible expands their templates.
type Vars map[string]any

// Ansible describes the controller and the inventory that it is given.
type Ansible struct {
	// Image is a built-in image or any image reference. Default: a built-in controller whose Ansible supports the nodes' Python.
	Image string `json:"image,omitempty"`
	// Requirements is a pip requirements file to install into a built-in image.
	Requirements string `json:"requirements,omitempty"`
	// Env is added to ansible-playbook's environment.
	Env map[string]string `json:"env,omitempty"`
	// Vars are inventory variables of the group "all". Unlike a step's, a play can override them.
	Vars Vars `json:"vars,omitempty"`
	// Groups are declared in the inventory even if no node is in them.
	Groups []string `json:"groups,omitempty"`
	// GroupVars is a group_vars folder to put beside the inventory.
	GroupVars string `json:"group_vars,omitempty"`
	// Inventory is the user's own inventory, a file or a folder. Its hosts that are not nodes are left out.
	Inventory string `json:"inventory,omitempty"`
	// Alias is the name under which the project itself is installed on the controller, as a role and as a collection.
	Alias string `json:"alias,omitempty"`
	// Copy puts local files on the controller before each playbook.
	Copy []Copy `json:"copy,omitempty"`
}

// Step is one action in the lab: a playbook, a script or a pull, after any copies.
type Step struct {
	Name string `json:"name"`

	// Playbook is run by ansible-playbook on the controller.
	Playbook string `json:"playbook,omitempty"`
	// Plays is the text of a playbook that the project lacks. It is written at Playbook, in the controller's copy only.
	Plays string `json:"plays,omitempty" redact:"text"`
	// Project is the folder copied to the controller, where the playbook is run from.
	// Default: the scenario's folder if the playbook is below it, else the playbook's.
	Project string `json:"project,omitempty"`
	// Vars are passed as extra variables.
	Vars     Vars     `json:"vars,omitempty"`
	Tags     []string `json:"tags,omitempty"`
	SkipTags []string `json:"skip_tags,omitempty"`
	Limit    string   `json:"limit,omitempty"`
	// Environment is given to every play, as if by its environment keyword. What the project sets itself wins.
	Environment Vars `json:"environment,omitempty"`

	// Run is a script for bash -e, run as root with no proxy variables set.
	Run string `json:"run,omitempty" redact:"text"`
	// Pull asks the node's container runtime to pull an image: over CRI, or through Docker or Podman.
	Pull string `json:"pull,omitempty"`
	// Copy puts local files on the step's nodes first.
	Copy []Copy `json:"copy,omitempty"`
	// Node is the one node on which Copy, Run and Pull act, and on which Until.File is looked for. Default: every node.
	// For all but Pull it may be "controller".
	Node string `json:"node,omitempty"`

	// Proxy names the proxy to use from this step on. Default: that of the step before, or FirstProxy for the first step.
	Proxy ProxyChoice `json:"proxy,omitempty"`
	// Timeout ends the step as failed. Default: 30 minutes.
	Timeout time.Duration `json:"timeout,omitempty"`
	Until   Until         `json:"until,omitzero"`
	Expect  Expect        `json:"expect,omitzero"`
	MayFail MayFail       `json:"may_fail,omitzero"`
}

// MayFail foresees a step's failure, so that it is no finding and the later steps run. A timeout is never foreseen.
type MayFail struct {
	// Reason is repeated in the report.
	Reason string `json:"reason" redact:"text"`
	// Task is a glob for the one task in which a playbook may fail. Any other step may fail only after it has opened a connection.
	Task string `json:"task,omitempty" redact:"name"`
}

// Copy puts a local file or folder on a node, keeping permissions.
type Copy struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// ProxyChoice says which of the lab's proxies the deployment is meant to use.
type ProxyChoice string

// The choices. With NoProxy, the lab serves direct connections to outside hosts, and they are no finding.
const (
	FirstProxy  ProxyChoice = "first"
	SecondProxy ProxyChoice = "second"
	NoProxy     ProxyChoice = "none"
)

// Until stops a step early, as a success. A step that ends without reaching it fails.
type Until struct {
	// Task is a glob for an Ansible task's name; the step stops after that task.
	Task string `json:"task,omitempty" redact:"name"`
	// File is an absolute path; the step stops once it exists on one of the step's nodes.
	File string `json:"file,omitempty"`
}

// Expect is what must be true of the nodes after a step.
type Expect struct {
	Settings SettingsExpectation `json:"settings,omitempty"`
	Restarts RestartsExpectation `json:"restarts,omitempty"`
}

// SettingsExpectation says what must be true of the proxy settings after a step.
type SettingsExpectation string

// Unchanged means that the settings are as they were before the step, and Absent that none is left.
const (
	Unchanged SettingsExpectation = "unchanged"
	Absent    SettingsExpectation = "absent"
)

// RestartsExpectation says what a step may do to the services that ran before it.
type RestartsExpectation string

// NoRestarts means that the step must restart no service.
const NoRestarts RestartsExpectation = "none"
