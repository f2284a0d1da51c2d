package evidence

import "time"

// Position is a Location with a column, which tells apart tasks that are written on one line.
type Position struct {
	Location
	Column int `json:"column,omitempty"`
}

// Playbook is what Ansible reported about a step's playbook as a whole.
type Playbook struct {
	// Project is as in Source. Analysed names the step whose Analysis describes the project.
	Project  string `json:"project,omitempty"`
	Analysed string `json:"analysed,omitempty"`
	// Plays lists the plays that began, in order.
	Plays []Play `json:"plays,omitempty"`
	// Tags lists the tags that the step asked for, and LoadedTags those of all that Ansible loaded.
	Tags       []string `json:"tags,omitempty"`
	LoadedTags []string `json:"loaded_tags,omitempty"`
	// MissingFromLimit lists the names in the step's limit that matched no group and no host of the inventory.
	MissingFromLimit []MissingName `json:"missing_from_limit,omitempty"`
	// Filtered marks a step with tags or skip_tags.
	Filtered bool `json:"filtered,omitempty"`
	// Asked counts the tasks that started on a host and are not Unasked. They may have been skipped.
	Asked int `json:"asked"`
	// Until is the glob for the task after which the step was to stop.
	Until string `json:"until,omitempty" redact:"name"`
}

// Play is one play of a playbook step.
type Play struct {
	Name string `json:"name,omitempty" redact:"name"`
	Position
	// Pattern is the play's hosts keyword, and Hosts how many hosts it matched within the step's limit.
	Pattern string `json:"pattern" redact:"name"`
	Hosts   int    `json:"hosts"`
	// Missing lists the names in Pattern that matched no group and no host of the inventory.
	Missing []MissingName `json:"missing,omitempty"`
	// Files lists the files of tasks and handlers that Ansible loaded for the play.
	Files []string `json:"files,omitempty"`
}

// MissingName is a name that the inventory lacks.
type MissingName struct {
	Name string `json:"name"`
	// Similar is a group or host of the inventory that is spelt almost the same, if there is one.
	Similar string `json:"similar,omitempty"`
}

// TaskOutcome is how a task ended on a host.
type TaskOutcome string

// The outcomes. TaskFailed includes a failure that was ignored or rescued.
// A task is unfinished if its playbook was stopped while it ran.
const (
	TaskOK          TaskOutcome = "ok"
	TaskChanged     TaskOutcome = "changed"
	TaskSkipped     TaskOutcome = "skipped"
	TaskFailed      TaskOutcome = "failed"
	TaskUnreachable TaskOutcome = "unreachable"
	TaskUnfinished  TaskOutcome = "unfinished"
)

// Task is one Ansible task on one host: a line of tasks.jsonl.
type Task struct {
	Step string `json:"step"`
	// ID counts from 1 within the step. A flow names its task by it.
	ID   int    `json:"id"`
	Name string `json:"name" redact:"name"`
	Role string `json:"role,omitempty"`
	// Action is the task's module, without ansible.builtin in front.
	Action string `json:"action,omitempty"`
	Position
	// Play is the play's name, and PlayNumber its position in Playbook.Plays, counted from 1.
	Play       string `json:"play,omitempty"`
	PlayNumber int    `json:"play_number,omitempty"`
	Host       string `json:"host"`
	// Delegates lists the hosts that delegate_to sent the task to.
	Delegates []string    `json:"delegates,omitempty"`
	Started   time.Time   `json:"started"`
	Ended     time.Time   `json:"ended,omitzero"`
	Outcome   TaskOutcome `json:"outcome"`
	// Unasked marks a task that runs whatever tags the step gives: a handler, one tagged always, or one that Ansible adds.
	Unasked bool `json:"unasked,omitempty"`
	// Within lists the blocks, imports and includes around the task, innermost first.
	Within []Position `json:"within,omitempty"`
	// Read lists the project's files that the task read on the controller, such as its template.
	Read []string `json:"read,omitempty"`
	// Paths lists the files on the host that the task wrote: its module's dest or path, or where its command redirects to.
	// For a skipped task, it has a glob for the file that its module would have written.
	Paths []string `json:"paths,omitempty"`
	// Units lists the services that it started or restarted.
	Units []string `json:"units,omitempty"`
	// Packages lists the system packages that it installed, or found installed.
	Packages []string `json:"packages,omitempty"`
	// Environments lists the environment keywords that applied to the task and name a proxy, innermost first.
	Environments []Assignment `json:"environments,omitempty"`
	// Assignments lists the proxy settings that the task's arguments and templates spell out.
	Assignments []Assignment `json:"assignments,omitempty"`
	// Needs is set for a task that failed, if its module and arguments tell what it was looking for.
	Needs []Need `json:"needs,omitempty"`
}

// Need is something that a failed task was looking for.
type Need struct {
	Kind NeedKind `json:"kind"`
	Name string   `json:"name"`
}

// NeedKind says what a need's name is. Later releases may add kinds.
type NeedKind string

// A package, a service, a file and a port are needed on the node. The others are URLs.
const (
	NeedPackage    NeedKind = "package"
	NeedService    NeedKind = "service"
	NeedFile       NeedKind = "file"
	NeedPort       NeedKind = "port"
	NeedDownload   NeedKind = "download"
	NeedChecksums  NeedKind = "checksums"
	NeedKey        NeedKind = "key"
	NeedRepository NeedKind = "repository"
	// NeedPinnedChecksum is a download that arrived, and did not have the checksum that the project gives for it.
	NeedPinnedChecksum NeedKind = "pinned-checksum"
)

// Assignment is a line of the project that gives values to proxy settings.
type Assignment struct {
	Source
	// Settings names the settings, as the project spells them.
	Settings []string `json:"settings,omitempty"`
	// Paths, if set, lists the only ones of the task's Paths that this line's template was written to.
	Paths []string `json:"paths,omitempty"`
	// Origins lists the variables that the value came through on this host, nearest first.
	Origins []Origin `json:"origins,omitempty"`
	// Inherited marks an environment that is not the task's own, but that of a block, role or play around it.
	Inherited bool `json:"inherited,omitempty"`
	// PassesOn marks a line that hands on the value of its first origin unchanged.
	PassesOn bool `json:"passes_on,omitempty"`
}

// Origin is the definition of a variable that won on a host.
type Origin struct {
	Source
	// PassesOn marks a definition that only hands on the value of the next origin.
	PassesOn bool `json:"passes_on,omitempty"`
}
