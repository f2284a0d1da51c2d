package evidence

// Site is a place in an Ansible project that bears on the proxy: a task that can reach the network,
// or a task, play or template that uses a proxy variable, directly or through another variable.
type Site struct {
	Source
	// ID identifies the site among those of its project. It stays the same when lines move.
	ID string `json:"id"`
	// Digest changes when the site, or a variable that it uses, is edited. Comments and layout play no part.
	Digest string `json:"digest"`
	// Why says why the site was not reached, and Advice how to reach it. Both are empty for a site that was reached.
	Why    string `json:"why,omitempty"`
	Advice string `json:"advice,omitempty"`
	// Closeness is higher the closer a run came to the site. When runs are merged, the closest one's reason is kept.
	Closeness int `json:"-"`
}

// Coverage says how many of a project's proxy sites were reached.
type Coverage struct {
	Sites   int `json:"sites"`
	Reached int `json:"reached"`
	// Unreached is ordered by file and line. It is never nil.
	Unreached []Site `json:"unreached"`
	// Unread lists the files that could not be parsed. Whatever sites they hold are not counted.
	Unread []string `json:"unread,omitempty"`
	// All lists every site, reached or not. It is not part of report.json.
	All []Site `json:"-"`
	// Visited has every play, block and task that was reached, site or not, and with no line the files that ran or were rendered.
	// It is not part of report.json.
	Visited map[Location]bool `json:"-"`
}

// Analysis is what the controller found by reading a project's files: a line of sites.jsonl.
type Analysis struct {
	// Step is the first step that ran a playbook of the project.
	Step string `json:"step"`
	// Error says why the project could not be analysed.
	Error string      `json:"error,omitempty"`
	Sites []FoundSite `json:"sites,omitempty"`
	// Unread lists the files that could not be parsed.
	Unread []string `json:"unread,omitempty"`
	// Tags lists every tag that the project's files give to a play, role or task.
	Tags []string `json:"tags,omitempty"`
	// Groups lists, as globs, the names of the groups and hosts that its add_host and group_by tasks can make.
	Groups []string `json:"groups,omitempty"`
}

// FoundSite is a site, with the facts that can explain why it was not reached.
type FoundSite struct {
	Site
	Column int `json:"column,omitempty"`
	// PlayLine is the line of the play that holds the site, if the site is in a playbook's own file.
	PlayLine int `json:"play_line,omitempty"`
	// Handler marks a handler, and Rescue a task in the rescue section of a block.
	Handler bool `json:"handler,omitempty"`
	Rescue  bool `json:"rescue,omitempty"`
	// Parts splits Digest up: it has a digest of the site's own text, and one of each variable that the site uses, directly or not.
	Parts []string `json:"parts,omitempty"`
	// RenderedBy lists the tasks that name a template.
	RenderedBy []Position `json:"rendered_by,omitempty"`
}
