package wire

import (
	"encoding/json"
	"net/netip"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// The calls that the gateway answers.
const (
	// Configure starts the proxies, DNS and the fake internet.
	Configure Method[World, None] = "/configure"
	// Reconfigure replaces the content of the fake internet, between two steps.
	Reconfigure Method[Content, None] = "/reconfigure"
	// ContentVariables returns the Ansible variables that describe the fake internet's content, such as its checksums.
	ContentVariables Method[None, scenario.Vars] = "/content-variables"
	// Prove waits for a node to boot, then checks that two test connections from it are recorded with their process.
	Prove Method[string, None] = "/prove"
	// Begin starts a step. Later events belong to it.
	Begin Method[Phase, None] = "/begin"
	// Flush puts all that has happened so far into the event log.
	Flush Method[None, None] = "/flush"
	// Recall returns Content.Memo, for a command that attaches to a kept lab.
	Recall Method[None, Memo] = "/recall"
	// Events reads the event log from an offset. A negative one gives only the log's end.
	Events Method[int64, Page] = "/events"
)

// The calls that a node answers.
const (
	// Booted returns once systemd has finished starting.
	Booted       Method[None, None]                 = "/booted"
	ReadSettings Method[Reading, evidence.Snapshot] = "/settings"
	Exists       Method[string, bool]               = "/exists"
	// Pull asks the container runtime for an image, and returns the runtime's error message, if any.
	Pull Method[string, string] = "/pull"
)

// Calls that stream.
const (
	// Unpack takes a tar archive and unpacks it at the root, on the gateway or a node.
	Unpack = "/unpack"
	// Exec takes a Command and streams its output. The trailer ExitTrailer holds its status.
	Exec        = "/exec"
	ExitTrailer = "Exit-Status"
	// UploadPack takes an internet.GitRequest, and streams the answer of git on the host.
	UploadPack = "/git-upload-pack"
	// MirrorURL is the header in which the gateway tells the host what it wants from the mirror,
	// and MirrorError the one in which the host says why the mirror failed.
	MirrorURL   = "Proxygate-Url"
	MirrorError = "Proxygate-Error"
)

// World is the gateway's configuration.
type World struct {
	Network  scenario.Network
	Proxy    scenario.Proxy
	Internal []string
	Members  []Member
	// Keep lets the gateway outlive the process that started it.
	Keep    bool
	Content Content
}

// Content is the part of the gateway's configuration that may change while the lab runs.
type Content struct {
	// Internet's paths lie in Folder, on the gateway. Those of its git repositories are the host's.
	Internet scenario.Internet
	Folder   string
	// MirrorHosts lists each host:port that the mirror has answers for.
	MirrorHosts []string
	Memo        Memo
}

// Memo is what the gateway remembers for a command that comes later.
type Memo struct {
	// Scenario is the scenario as YAML, with the password.
	Scenario []byte
	Name     string
	// Dir, File and Out are absolute paths on the machine that started the lab. File may be empty.
	Dir, File, Out string
}

// Member is a node or the controller, whether or not it has started.
type Member struct {
	Name     string
	Prefixes []netip.Prefix
	// BuiltIn marks one of our images, whose package sources are removed.
	BuiltIn bool
	// User is the ordinary user to add, if any.
	User string
	// Without lists the packages to remove from a built-in image.
	Without []string
	// LoginEnv is added to /etc/environment.
	LoginEnv []string
}

// Welcome is the gateway's answer to a node that joins.
type Welcome struct {
	Member
	// Members lists the whole lab.
	Members  []Member
	Gateways []netip.Addr
	Proxies  []netip.AddrPort
	// InternetCA and AptKey are trusted; ProxyCA is only handed over.
	InternetCA, ProxyCA, AptKey []byte
	// One SSH key is every host's key and every host's identity.
	SSHPrivate, SSHPublic []byte
}

// Phase is a step, as the gateway needs it.
type Phase struct {
	Step  string
	Proxy scenario.ProxyChoice
}

// Command is run on a node as root, under observation.
type Command struct {
	Args []string
	// Script, if set, is put in a file whose path is added to Args.
	Script string
	Env    []string
	Dir    string
}

// Reading names the files to read besides the well-known ones, and the proxy's credentials to look for.
type Reading struct {
	Watch, Named   []string
	User, Password string
}

// TaskState is what the Ansible callback reports.
type TaskState string

// Two states are about the whole playbook: Loaded says that the callback is in place, and Reached that the task named by the step's until is done.
const (
	Loaded      TaskState = "loaded"
	TaskStarted TaskState = "started"
	TaskDone    TaskState = "done"
	TaskFailed  TaskState = "failed"
	Reached     TaskState = "reached"
	// HostFailed says that a host's failure was neither ignored nor rescued, as the play recap shows.
	HostFailed TaskState = "host-failed"
	// Forked gives the PID of the worker process that Ansible started for a task on the controller. The gateway does not pass it on.
	Forked TaskState = "forked"
	// Described carries only Details: about a play, the project, or a file that a task read.
	Described TaskState = "described"
)

// TaskVariable is the environment variable that holds TaskEvent.ID in a task's module and in all that the module starts.
const TaskVariable = "LAB_TASK"

// TaskEvent is one line from the Ansible callback.
type TaskEvent struct {
	Nanos int64     `json:"nanos"`
	State TaskState `json:"state"`
	// ID names one task on one host, in its start and in its end. It counts from 1 within a step.
	ID int `json:"id,omitempty"`
	// Delegates lists the inventory names of the hosts that delegate_to sent the task to. Only the task's end has them.
	Delegates []string `json:"delegates,omitempty"`
	Host      string   `json:"host,omitempty"`
	Task      string   `json:"task,omitempty"`
	Role      string   `json:"role,omitempty"`
	Message   string   `json:"message,omitempty"`
	// Unasked marks a task that the step's tags did not select: a handler, or one that always runs.
	Unasked bool `json:"unasked,omitempty"`
	// Unmarked marks a task that runs commands on its host without TaskVariable.
	Unmarked bool `json:"unmarked,omitempty"`
	PID      int  `json:"pid,omitempty"`
	// Details is for the host alone. The package that holds the callback decodes it.
	Details json.RawMessage `json:"details,omitempty"`
}

// Event is one entry of the gateway's log. One field is set.
type Event struct {
	Flow   *evidence.Flow   `json:",omitempty"`
	Lookup *evidence.Lookup `json:",omitempty"`
	Miss   *evidence.Miss   `json:",omitempty"`
	Seen   *Seen            `json:",omitempty"`
	Task   *TaskEvent       `json:",omitempty"`
	Gap    string           `json:",omitempty"`

	FailedLookup *evidence.Flow         `json:",omitempty"`
	StandInCall  *evidence.StandInCall  `json:",omitempty"`
	AddedAddress *evidence.AddedAddress `json:",omitempty"`
}

// Seen is the proxy variables of a process that was seen on the network.
type Seen struct {
	Node   string
	Holder evidence.Holder
}

// Page is a part of the event log.
type Page struct {
	Events []Event
	// Next is the offset to go on from; More says that there is something there already.
	Next int64
	More bool
}
