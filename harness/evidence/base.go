package evidence

// Base is what is known of the project as it was before a change. It is saved in run.json.
type Base struct {
	// Rev is the revision that the user named, and Commit the merge base with it.
	Rev    string `json:"rev"`
	Commit string `json:"commit"`
	// Complete is set once all that the comparison needs has been collected.
	Complete bool `json:"complete"`
	// Ran says that the base was run, which it is only if there is a finding to compare.
	Ran bool `json:"ran,omitempty"`
	// Findings has the base's findings of all rules, by the key that they are compared by.
	Findings map[string]Finding `json:"findings,omitempty"`
	// Sites has the ID and the digest of each of the base's proxy sites. It is nil if they were not looked for.
	Sites []SiteVersion `json:"sites,omitzero"`
	// Unread lists the base's files that could not be parsed. It is looked for together with Sites.
	Unread []string `json:"unread,omitempty"`
	// SitesError says why the base could not be analysed.
	SitesError string `json:"sites_error,omitempty"`
	// ReachedElsewhere lists the sites that this run did not reach, and that another run of the same command did.
	// Their IDs start with the folder of their project.
	ReachedElsewhere []SiteVersion `json:"reached_elsewhere,omitempty"`
	// CountsAll says that old findings count too, and the base serves only to tell which proxy sites were changed.
	CountsAll bool `json:"counts_all,omitempty"`
	// SameLab says that the base had the same nodes and steps, so a finding on a further node or in a further step is new.
	SameLab bool `json:"same_lab,omitempty"`
	// SitesElsewhere says that another run of the same command reports the changed sites that no run reached.
	SitesElsewhere bool `json:"sites_elsewhere,omitempty"`
	// Parts has the Parts of all the base's sites. If it is set, a changed variable must be reached at one of its sites, not at each.
	Parts []string `json:"parts,omitempty"`
	// Dropped lists the places that were proxy sites at the base, are none now, and were reached by no run.
	// Line is 0 where the task or play itself is gone, and its whole file stands for it.
	Dropped []Source `json:"dropped,omitempty"`
	// Untried names the scenarios that might reach a changed site, and were not run because another had failed.
	Untried []string `json:"untried,omitempty"`
	// Notes say what limits the comparison.
	Notes []string `json:"notes,omitempty"`
}

// SiteVersion is a proxy site as it is at one revision. The fields are those of Site.
type SiteVersion struct {
	ID     string `json:"id"`
	Digest string `json:"digest"`
}

// Comparison lists the findings that do not count because a change did not bring them.
type Comparison struct {
	// Rev and Commit are as in Base.
	Rev    string `json:"rev"`
	Commit string `json:"commit"`
	// Old lists the findings that the base has too.
	Old []Finding `json:"old,omitempty"`
	// Fixed lists the findings that only the base has. Their sources are lines of the base.
	Fixed []Finding `json:"fixed,omitempty"`
}
