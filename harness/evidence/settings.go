package evidence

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
)

// Holder is a set of proxy settings that one reader gets together. There is none without a setting.
type Holder struct {
	// ID is set where a flow refers to the holder.
	ID   string     `json:"id,omitempty"`
	Kind HolderKind `json:"kind"`
	// File is the holder's file; for a unit, the last one that gave a setting.
	File string `json:"file,omitempty"`
	// Name tells apart the holders of one file: a container, a repository, a section.
	Name string `json:"name,omitempty"`
	// Actor is the program that reads the settings, as far as it is known.
	Actor
	// Client is the model of how that program reads proxy variables, such as "go" or "curl". Empty if unknown.
	Client string `json:"client,omitempty"`
	// Settings are in the order read.
	Settings []Setting `json:"settings"`
}

// Meaning is what a setting is for, whatever its reader calls it.
type Meaning string

// The meanings. ProxyHost is a proxy's bare host name, as rhsm.conf wants it.
const (
	HTTPProxy  Meaning = "http"
	HTTPSProxy Meaning = "https"
	FTPProxy   Meaning = "ftp"
	AllProxy   Meaning = "all"
	NoProxy    Meaning = "no"
	ProxyHost  Meaning = "host"
	ProxyPort  Meaning = "port"
)

// Setting is one variable or option.
type Setting struct {
	// Name is as written: NO_PROXY, Acquire::http::Proxy.
	Name    string  `json:"name"`
	Meaning Meaning `json:"meaning"`
	// Value is what the reader gets, after its own unquoting. An empty value is no setting,
	// and so is a reader's own word for "no proxy", which is stored as empty.
	Value string `json:"value"`
	Place
	// Scope is the one host or URL that the setting is limited to, if any.
	Scope string `json:"scope,omitempty"`
	// Overridden marks an assignment that a later one replaces or resets.
	Overridden bool `json:"overridden,omitempty"`
	// Rejected is why the reader ignores this assignment, such as a bad % specifier.
	Rejected string `json:"rejected,omitempty"`
	// Unescaped lists the reserved characters that stand raw in the URL's password, which is itself redacted.
	Unescaped string `json:"unescaped,omitempty"`
}

// Place is a line of a file. It is empty for a process's variable.
type Place struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Text is the line as written.
	Text string `json:"text,omitempty"`
}

// Service is a running systemd service.
type Service struct {
	Unit string `json:"unit"`
	// PID and Exe are its main process's.
	PID int    `json:"pid"`
	Exe string `json:"exe,omitempty"`
	// Invocation changes with every start.
	Invocation string `json:"invocation"`
	// Opaque marks a main process whose environment could not be read, or that has overwritten it.
	Opaque bool `json:"opaque,omitempty"`
	// Unwrapped marks a main process that has all its variables from systemd: no wrapper can have added one.
	Unwrapped bool `json:"unwrapped,omitempty"`
}

// Unread is a file or a source that could not be read or parsed.
type Unread struct {
	File  string `json:"file"`
	Line  int    `json:"line,omitempty"`
	Cause string `json:"cause"`
	// Actor is set for the environment of one process. Exe is then only its name.
	Actor
}
