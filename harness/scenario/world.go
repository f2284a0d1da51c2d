package scenario

import "time"

// Proxy says what the lab's two proxies demand and refuse, as a corporate proxy would. The zero value lets everything through.
type Proxy struct {
	Auth *Auth `json:"auth,omitempty"`
	// Intercept terminates TLS under a CA that the nodes do not trust until the deployment installs it.
	Intercept bool `json:"intercept,omitempty"`
	// TLS makes the proxy's own URL https://.
	TLS bool `json:"tls,omitempty"`
	// Allow, if set, lists the only hosts that may be reached, as globs. Deny wins over it.
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// ConnectPorts, if set, lists the only ports that CONNECT may reach.
	ConnectPorts []int   `json:"connect_ports,omitempty"`
	Faults       []Fault `json:"faults,omitempty"`
}

// Auth is the proxy's Basic credentials.
type Auth struct {
	User     string `json:"user"`
	Password string `json:"password"`
}

// Fault makes the proxy misbehave for the requests that it matches.
type Fault struct {
	// Host is a glob. Default: every host.
	Host string `json:"host,omitempty"`
	// Step names a step. Default: every step.
	Step string `json:"step,omitempty"`
	// Count limits the fault to the first matching requests. Default: all of them.
	Count int `json:"count,omitempty"`

	Status int           `json:"status,omitempty"`
	Delay  time.Duration `json:"delay,omitempty"`
	// Throttle is in bytes a second.
	Throttle int64 `json:"throttle,omitempty"`
	// ResetAfter resets the connection after this many bytes of the response.
	ResetAfter int64 `json:"reset_after,omitempty"`
	// Outage drops the connection without an answer.
	Outage bool `json:"outage,omitempty"`
}

// Internet is the content of the fake internet, which the proxies lead to.
type Internet struct {
	// Direct says whether a direct connection to an outside host is refused or served. It is recorded either way. Default: Refuse.
	Direct   Direct    `json:"direct,omitempty"`
	Files    []File    `json:"files,omitempty"`
	Images   []Image   `json:"images,omitempty"`
	Packages []Package `json:"packages,omitempty"`
	// Git lists repositories to serve over HTTP.
	Git []GitRepository `json:"git,omitempty"`
	// DistributionPackages names real packages of the nodes' distribution. They and what they
	// depend on are fetched as for an image, and served from the distribution's repository.
	DistributionPackages []string `json:"distribution_packages,omitempty"`
	// StandIns are programs that are served in place of real ones.
	StandIns []StandIn `json:"stand_ins,omitempty"`
	// Mirror is a folder of recorded responses. It answers the requests that the lists above do not.
	Mirror string `json:"mirror,omitempty"`
}

// Direct says what the lab does with a connection that goes to an outside host without the proxy.
type Direct string

// Refuse makes such a connection fail, as a firewall would. Serve answers it, so that the run goes on and shows every bypass.
const (
	Refuse Direct = "refuse"
	Serve  Direct = "serve"
)

// File is served at a URL, from Text or from the local file Path.
type File struct {
	// URL may hold * in its path, which matches any text.
	URL  string `json:"url"`
	Text string `json:"text,omitempty" redact:"text"`
	// Path is a file, or a folder whose files are served below URL.
	Path string `json:"path,omitempty"`
	// Redirect is the URL to send the client to. It may be relative to the one that was asked for.
	Redirect string `json:"redirect,omitempty"`
	// Status defaults to 200, or to 302 with Redirect.
	Status int `json:"status,omitempty"`
	// Headers is a pointer so that files can be compared with ==.
	Headers *Headers `json:"headers,omitempty"`
	// KeyOf makes the file the signing key of the repository with this base URL:
	// binary if URL ends in .gpg, and otherwise armoured.
	KeyOf string `json:"key_of,omitempty"`
	// ChecksumOf makes the file a list of the checksums of the files and stand-ins at this URL, which may be
	// relative and may hold * in its last part. Text is then the form of a line. Default: "{sha256}  {name}".
	ChecksumOf string `json:"checksum_of,omitempty"`
}

// Headers are added to an HTTP response.
type Headers map[string]string

// Image is served by an OCI registry at the host that its name gives.
type Image struct {
	// Name is a reference such as registry.example.test/pause:3.9. It may hold * after the host.
	Name string `json:"name"`
	// Path is an image archive as docker save writes it. Default: a generated image of one small layer.
	Path string `json:"path,omitempty"`
}

// Package is served by an apt or RPM repository.
type Package struct {
	// Repository is the repository's base URL.
	Repository string `json:"repository"`
	// Format is "deb" or "rpm". Default: deb.
	Format string `json:"format,omitempty"`
	Name   string `json:"name,omitempty"`
	// Version defaults to 1.0.
	Version string `json:"version,omitempty"`
	// Files are the generated package's contents, by absolute path. Those that start with #! are executable.
	Files map[string]string `json:"files,omitempty" redact:"text"`
	// Depends lists the packages that it needs, each a name with an optional version, as in "runc (>= 1.1)".
	Depends []string `json:"depends,omitempty"`
	// Units has its systemd units by name: the unit file's text, or only the service's command.
	// A deb enables and starts them when it is installed, as Debian's packages do.
	Units map[string]string `json:"units,omitempty" redact:"text"`
	// Scripts has its maintainer scripts, by Debian's names: preinst, postinst, prerm and postrm.
	Scripts map[string]string `json:"scripts,omitempty" redact:"text"`
	// Path is a real .deb to serve instead of a generated package.
	Path string `json:"path,omitempty"`
}
