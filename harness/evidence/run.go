package evidence

import (
	"net/netip"
	"time"

	"github.com/proxygate/proxygate/harness/scenario"
)

// Version is the format of the output folder that this release writes.
const Version = 1

// Run describes the lab and what became of each step: run.json.
type Run struct {
	Version int `json:"version"`
	// Proxygate and Engine are the versions that made the run.
	Proxygate string `json:"proxygate"`
	Engine    string `json:"engine,omitempty"`
	// Lab is the lab's id, for the commands that act on a kept lab.
	Lab     string    `json:"lab,omitempty"`
	Started time.Time `json:"started"`
	// Command reproduces the run.
	Command string `json:"command,omitempty"`
	// Nodes lists the nodes that were started, and the controller.
	Nodes   []Node  `json:"nodes"`
	Proxies []Proxy `json:"proxies"`
	// Steps lists the steps that began, in order. Those after a failed one do not run.
	Steps  []Step `json:"steps"`
	Misses []Miss `json:"misses,omitempty"`
	// StandInCalls lists the calls of the scenario's stand-ins.
	StandInCalls []StandInCall `json:"stand_in_calls,omitempty"`
	// Mirror is set if the lab had a mirror. Runs of the first release never have it.
	Mirror *MirrorUse `json:"mirror,omitempty"`
	// FailedLookups lists the names for which a process asked DNS and got no address, so that it could not dial.
	// Target is the name, or empty if the query never left the node. Address is the DNS server that was asked last.
	FailedLookups []Flow `json:"failed_lookups,omitempty"`
	// AddedAddresses lists the addresses that nodes gave themselves during the run.
	AddedAddresses []AddedAddress `json:"added_addresses,omitempty"`
	// Counts guard against a cut or missing file.
	Flows     int `json:"flows"`
	Snapshots int `json:"snapshots"`
	Tasks     int `json:"tasks,omitempty"`
	Analyses  int `json:"analyses,omitempty"`
	// Base is set for a run that is judged by what a change brought.
	Base *Base `json:"base,omitempty"`
	// Digests has, by file name, the SHA-256 of each file that the verdict depends on. Runs of the first release have none.
	Digests map[string]string `json:"digests,omitempty"`
	// Complete is set only while no step is under way and all evidence is on disk.
	Complete bool `json:"complete"`
	// Paused marks a run whose user chose not to run the scenario's other steps yet.
	// Without it, a step that never ran is missing evidence.
	Paused bool `json:"paused,omitempty"`
	// Gaps say why evidence is missing. A run with a gap never passes.
	Gaps []string `json:"gaps,omitempty"`
	// GapDetails gives the kind and the step of the gaps that the lab recorded. Runs of the first release have none.
	GapDetails []Gap `json:"gap_details,omitempty"`
}

// MirrorUse describes what a run took from its mirror.
type MirrorUse struct {
	// MayHideRedirects lists the hosts whose responses were recorded by the first release. That release followed
	// redirects while recording, so the deploy may really need further hosts, which no flow shows.
	MayHideRedirects []string `json:"may_hide_redirects,omitempty"`
}

// Node is a started container.
type Node struct {
	Name      string       `json:"name"`
	Addresses []netip.Addr `json:"addresses"`
	Image     string       `json:"image"`
	ImageID   string       `json:"image_id"`
	// Distribution is set for a built-in image outside Debian's family, such as "Rocky Linux 9".
	Distribution string `json:"distribution,omitempty"`
	// ImitatedBy is the Debian image that presented itself as Distribution. It is empty if the real image ran.
	ImitatedBy string `json:"imitated_by,omitempty"`
	// Joined is the step before which a late node started.
	Joined string `json:"joined,omitempty"`
	// Controller marks the Ansible controller, which is observed but is no node of the cluster.
	Controller bool `json:"controller,omitempty"`
}

// Proxy is one of the lab's proxies.
type Proxy struct {
	Name scenario.ProxyChoice `json:"name"`
	// URL has no credentials.
	URL       string       `json:"url"`
	Addresses []netip.Addr `json:"addresses"`
}

// Outcome is how a step ended.
type Outcome string

// Stopped means that the step was ended on purpose, at the task or file that its until names.
// Interrupted means that the lab or the user ended it, which says nothing about the deployment.
const (
	Succeeded   Outcome = "succeeded"
	Stopped     Outcome = "stopped"
	Failed      Outcome = "failed"
	TimedOut    Outcome = "timed-out"
	Interrupted Outcome = "interrupted"
)

// Successful reports whether the step did all that was asked of it.
func (o Outcome) Successful() bool { return o == Succeeded || o == Stopped }

// Step is what became of one step.
type Step struct {
	Name    string    `json:"name"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Proxy is the proxy that was in force.
	Proxy   scenario.ProxyChoice `json:"proxy"`
	Expect  scenario.Expect      `json:"expect,omitzero"`
	Outcome Outcome              `json:"outcome"`
	// Failures has an entry for each node on which the step failed or timed out.
	Failures []Failure `json:"failures,omitempty"`
	// Pending lists the work that the nodes had not done when the lab stopped waiting for it.
	// The lab waits after the last step, and after one that a change of proxy follows.
	Pending []Pending `json:"pending,omitempty"`
	// Log is the step's output, relative to the folder.
	Log string `json:"log"`
	// Source is the step's line in the scenario file, if it came from one.
	Source Source `json:"source,omitzero"`
	// Commands outlines the shell scripts among the step's copies.
	Commands []Command `json:"commands,omitempty"`
	// Playbook is set for a step whose playbook began. Runs of the first release lack it.
	Playbook *Playbook `json:"playbook,omitempty"`
}

// Failure is a step's failure on one node.
type Failure struct {
	Node string `json:"node,omitempty"`
	Task string `json:"task,omitempty" redact:"name"`
	Role string `json:"role,omitempty"`
	// TaskID is the ID of the Task that failed.
	TaskID int `json:"task_id,omitempty"`
	// Reason is one line, such as "exit status 7".
	Reason string `json:"reason"`
	// Output is the end of what was printed.
	Output string `json:"output,omitempty" redact:"text"`
}
