package evidence

import "time"

// Snapshot is a node's proxy settings after a step: a line of settings.jsonl.
// The one with no Step was read when the node had just booted.
type Snapshot struct {
	Step    string   `json:"step,omitempty"`
	Node    string   `json:"node"`
	Holders []Holder `json:"holders,omitempty"`
	// Services lists every running service, with or without proxy settings.
	Services []Service `json:"services,omitempty"`
	// Listening lists the TCP ports that accept connections on loopback.
	// It is nil where that is unknown, as in a copied file tree.
	Listening []int `json:"listening"`
	// Exposed lists the world-readable files that hold the proxy's password.
	Exposed []Place `json:"exposed,omitempty"`
	// Unread lists what could not be read or parsed.
	Unread []Unread `json:"unread,omitempty"`
	// Idle lists the services that are not running and have no proxy settings of their own,
	// but would get some at their next start, such as those of DefaultEnvironment=.
	Idle []IdleServices `json:"idle,omitempty"`
	// Mentions are the lines that name one of the lab's proxies in files that changed since boot and are in no holder.
	// Nothing is known of who reads them, so they can explain a flow but are not judged as settings.
	Mentions []Setting `json:"mentions,omitempty"`
	// EnvFrom lists the sources of containers' variables that are not on the node. Any of them may set a proxy.
	EnvFrom []EnvFrom `json:"env_from,omitempty"`
	// Inventory names what was read, with or without proxy settings. It is nil where that
	// was not recorded: on a controller that no step acts on, and in runs saved by the first release.
	Inventory *Inventory `json:"inventory,omitempty"`
}

// EnvFrom is a ConfigMap or a Secret from which a manifest's container takes all its keys as variables.
type EnvFrom struct {
	Name      string `json:"name"`
	Container string `json:"container"`
	// Actor is the container's pod and program.
	Actor
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

// Inventory names everything that was looked at for a snapshot. Each list is sorted.
type Inventory struct {
	// Files are the files that were read for settings, and all that match a pattern in Searched.
	Files []string `json:"files,omitempty"`
	// Units are the services that are installed or running.
	Units []string `json:"units,omitempty"`
	// ServiceFiles are the services' environment files, and those of their unit files that are under /etc.
	ServiceFiles []ServiceFile `json:"service_files,omitempty"`
	// Processes are the distinct running programs, without their PIDs.
	Processes []Actor `json:"processes,omitempty"`
	// Containers are those of the manifests that were parsed. Each has a Pod, and an Exe if the manifest names one.
	Containers []Actor `json:"containers,omitempty"`
	// Searched are the match.file patterns for which every matching file was read.
	Searched []string `json:"searched,omitempty"`
	// Ports are the TCP ports that accept connections on any address.
	Ports []int `json:"ports,omitempty"`
	// Hosts are the names of /etc/hosts, in the order of the file. They are recorded only in a lab.
	Hosts []HostEntry `json:"hosts,omitempty"`
}

// ServiceFile is a file from which a service takes its variables, whether or not it has a proxy setting.
type ServiceFile struct {
	Unit string `json:"unit"`
	// File may be a glob.
	File string `json:"file"`
	// Modified is zero if the file does not exist.
	Modified time.Time `json:"modified,omitzero"`
}

// HostEntry is a name that /etc/hosts gives to an address.
type HostEntry struct {
	Name    string `json:"name"`
	Address string `json:"address"`
}

// IdleServices are stopped services that would all start with the same settings.
type IdleServices struct {
	// Services have a Unit, and the Exe and Script of their ExecStart=.
	Services []Actor   `json:"services"`
	Settings []Setting `json:"settings"`
}

// HolderKind is the kind of place that holds proxy settings.
type HolderKind string

// The kinds of holder.
const (
	// UnitFiles is the environment that a service's files give it, were systemd to read them now:
	// DefaultEnvironment=, the unit, its drop-ins and its EnvironmentFile=, merged.
	UnitFiles HolderKind = "unit-files"
	// UnitLoaded is the environment that systemd would start the service with, by what it has loaded.
	UnitLoaded HolderKind = "unit-loaded"
	// Running is a process that was alive when the snapshot was taken.
	Running HolderKind = "process"
	// Seen is a process that opened a connection during the step. It says nothing of the node's state afterwards.
	Seen HolderKind = "seen"
	// Login is what a login shell gets.
	Login HolderKind = "login"
	// EnvFile is a file of variables that no unit names, such as /etc/environment.
	EnvFile HolderKind = "env-file"
	// Config is a program's own configuration, such as apt.conf.
	Config HolderKind = "config"
	// Manifest is one container of a Kubernetes manifest.
	Manifest HolderKind = "manifest"
	// Inline is a command line, or a file in a format that is not modelled, whose text sets a proxy.
	// Its settings may belong to several commands, so a missing no_proxy among them means nothing.
	Inline HolderKind = "inline"
)

// Holder is a set of proxy settings that one reader gets together. There is none without a setting.
type Holder struct {
	// ID is set where a flow refers to the holder.
	ID   string     `json:"id,omitempty"`
	Kind HolderKind `json:"kind"`
	// File is the holder's file; for a unit, the last one that gave a setting.
	File string `json:"file,omitempty"`
	// Modified is the time at which File was last written. It is no part of the settings.
	Modified time.Time `json:"modified,omitzero"`
	// Name tells apart the holders of one file: a container, a repository, a section.
	Name string `json:"name,omitempty"`
	// Actor is the program that reads the settings, as far as it is known.
	Actor
	// Client is the model of how that program reads proxy variables, such as "go" or "curl". Empty if unknown.
	Client string `json:"client,omitempty"`
	// Settings are in the order read.
	Settings []Setting `json:"settings"`
	// Readers are further programs that read a Config holder besides Exe, as patterns for the base name of a program or script.
	Readers []string `json:"readers,omitempty"`
	// ForContainers marks a Config holder whose program passes the settings on to the containers that it starts.
	ForContainers bool `json:"for_containers,omitempty"`
	// TakesNoProxy marks a Config holder whose format has a place for a no_proxy.
	TakesNoProxy bool `json:"takes_no_proxy,omitempty"`
	// ChangedSinceStart marks a Config or UnitFiles holder whose File was modified after its running Unit started.
	// The modification may have been to another part of the file.
	ChangedSinceStart bool `json:"changed_since_start,omitempty"`
	// UnitMissing marks a UnitFiles holder that has only drop-ins: the service itself is not installed.
	UnitMissing bool `json:"unit_missing,omitempty"`
}

// Meaning is what a setting is for, whatever its reader calls it.
type Meaning string

// The meanings. ProxyHost is a proxy's bare host name, as rhsm.conf wants it. AnyVariables stands for
// a source of variables that cannot be read, such as a manifest's envFrom; it may or may not set a proxy.
const (
	HTTPProxy  Meaning = "http"
	HTTPSProxy Meaning = "https"
	FTPProxy   Meaning = "ftp"
	AllProxy   Meaning = "all"
	NoProxy    Meaning = "no"
	ProxyHost  Meaning = "host"
	ProxyPort  Meaning = "port"

	AnyVariables Meaning = "any"
)

// Setting is one variable or option.
type Setting struct {
	// Name is as written: NO_PROXY, Acquire::http::Proxy.
	Name    string  `json:"name"`
	Meaning Meaning `json:"meaning"`
	// Value is what the reader gets, after its own unquoting. An empty value is no setting,
	// and so is a reader's own word for "no proxy", which is stored as empty.
	Value string `json:"value" redact:"name"`
	Place
	// Scope is the one host or URL that the setting is limited to, if any.
	Scope string `json:"scope,omitempty"`
	// Overridden marks an assignment that a later one replaces or resets.
	Overridden bool `json:"overridden,omitempty"`
	// Rejected is why the reader ignores this assignment, such as a bad % specifier.
	Rejected string `json:"rejected,omitempty"`
	// Unescaped lists the reserved characters that stand raw in the URL's password, which is itself redacted.
	Unescaped string `json:"unescaped,omitempty"`
	// OtherPassword marks a variable of a service's main process whose URL has another password than the service's files give.
	OtherPassword bool `json:"other_password,omitempty"`
	// WrongPassword marks a URL whose password is not that of the lab's proxy, which the redacted Value cannot show.
	WrongPassword bool `json:"wrong_password,omitempty"`
	// Prefix is the part of Name before the usual variable, such as CONTAINERD_ in CONTAINERD_NO_PROXY.
	// The holder's program passes such a variable on to another program, without the prefix.
	Prefix string `json:"prefix,omitempty"`
	// RunTime marks a value that is only known when its program starts. Value then shows the reference, such as $(NODE_IP).
	RunTime bool `json:"run_time,omitempty"`
}

// Place is a line of a file. It is empty for a process's variable.
type Place struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Text is the line as written if it holds nothing but the setting, and otherwise NAME=value.
	Text string `json:"text,omitempty" redact:"text"`
}

// Service is a running systemd service.
type Service struct {
	Unit string `json:"unit"`
	// PID and Exe are its main process's.
	PID int    `json:"pid"`
	Exe string `json:"exe,omitempty"`
	// Invocation changes with every start.
	Invocation string `json:"invocation"`
	// Opaque marks a main process whose environment cannot be compared with the service's files:
	// it could not be read, the process has overwritten it, or PAM or a launcher changes the proxy variables.
	Opaque bool `json:"opaque,omitempty"`
	// Unwrapped marks a main process that has all its variables from systemd: no wrapper can have added one.
	Unwrapped bool `json:"unwrapped,omitempty"`
	// Launcher is the program or script that ExecStart= names, if the main process is another one.
	Launcher string `json:"launcher,omitempty"`
}

// Unread is a file or a source that could not be read or parsed.
type Unread struct {
	File  string `json:"file"`
	Line  int    `json:"line,omitempty"`
	Cause string `json:"cause"`
	// Actor is set for the environment of one process. Exe is then only its name.
	Actor
	// Source is the kind of thing that was not read. It is empty in runs saved by the first release.
	Source UnreadSource `json:"source,omitempty"`
	// Denied marks a source that the reading user has no permission for.
	Denied bool `json:"denied,omitempty"`
}

// UnreadSource is the kind of thing that could not be read.
type UnreadSource string

// The kinds of unread source.
const (
	// UnreadFile is a file or a folder.
	UnreadFile UnreadSource = "file"
	// UnreadProcess is the environment of one process.
	UnreadProcess UnreadSource = "process"
	// UnreadProcesses is the list of processes, or the environment of many of them.
	UnreadProcesses UnreadSource = "processes"
	// UnreadServices is what systemd has loaded.
	UnreadServices UnreadSource = "services"
	// UnreadPorts is the list of listening ports.
	UnreadPorts UnreadSource = "ports"
)
