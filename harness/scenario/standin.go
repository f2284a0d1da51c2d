package scenario

// StandIn is a program that the fake internet serves in place of a real one. It does only what its answers say.
type StandIn struct {
	// Name is the real program's name.
	Name string `json:"name"`
	// URL lists where it is downloaded from; * in a path matches any text. A URL that ends like a tar or zip
	// archive gives such an archive, which holds every stand-in that has this URL.
	URL []string `json:"url,omitempty"`
	// Package names the entries of Internet.Packages that install it.
	Package string `json:"package,omitempty"`
	// Nodes has globs for the nodes, or their groups, that have it from the start.
	Nodes []string `json:"nodes,omitempty"`
	// File is its path in the package or archive, or on those nodes. Default: /usr/bin/NAME, and NAME in an archive.
	File string `json:"file,omitempty"`
	// Beside has further files of its archive: their text, by path.
	Beside map[string]string `json:"beside,omitempty" redact:"text"`
	// Client names the client whose proxy rules it follows. Default: go.
	Client string `json:"client,omitempty"`
	// Env overrides its proxy variables, as a real program's own configuration file does. Empty values are left out.
	Env map[string]string `json:"env,omitempty"`
	// Version is printed for --version, -v, -V and version, unless an answer has exactly those arguments.
	Version string `json:"version,omitempty" redact:"text"`
	// Answers are tried in order, and the first that matches is given. A call that none matches makes the run inconclusive.
	Answers []Answer `json:"answers,omitempty"`
}

// Answer is what a stand-in does when it is called. It does these things in the order of the fields.
// All text but Args is a Go template: see docs/stand-ins.md.
type Answer struct {
	// Args has globs, one of which must match the arguments, joined with spaces. Default: any arguments, or none.
	Args []string `json:"args,omitempty" redact:"name"`
	// When is a further condition. It is not met if it gives no text, or "false".
	When string `json:"when,omitempty" redact:"text"`
	// Fetch lists URLs to request. Download has URLs to save as executable files, by absolute path.
	Fetch    []string          `json:"fetch,omitempty"`
	Download map[string]string `json:"download,omitempty"`
	// Pull lists images to fetch from their registries.
	Pull []string `json:"pull,omitempty"`
	// RuntimePull lists images that it asks the node's container runtime to pull, as docker and crictl do.
	RuntimePull []string `json:"runtime_pull,omitempty"`
	// Contact lists URLs to request whose answer does not matter, such as that of a cluster's API server.
	Contact []string `json:"contact,omitempty"`
	// Remove has globs for files and folders to delete.
	Remove []string `json:"remove,omitempty"`
	// Write has the text of files to write, by absolute path. Those that start with #! are executable.
	Write map[string]string `json:"write,omitempty" redact:"text"`
	// Start lists systemd units to enable and restart, after a daemon-reload.
	Start []string `json:"start,omitempty"`
	// Print is text for standard output, and PrintError for standard error.
	Print      string `json:"print,omitempty" redact:"text"`
	PrintError string `json:"print_error,omitempty" redact:"text"`
	// Exec is a program of the node, and its arguments, that takes the stand-in's place in its process.
	Exec []string `json:"exec,omitempty" redact:"text"`
	// Listen lists TCP ports, and absolute paths of Unix sockets. It implies Service.
	Listen []string `json:"listen,omitempty"`
	// Service makes it tell systemd that it is ready, and run until it is stopped.
	Service bool `json:"service,omitempty"`
	Exit    int  `json:"exit,omitempty"`
	// Guess marks an answer that nobody has compared with the real program. A call that gets it makes the run inconclusive.
	Guess bool `json:"guess,omitempty"`
}
