package evidence

// Command is a command as it is written in a shell script that a step copied. It may not have run.
// Its arguments are left out, as they may hold secrets.
type Command struct {
	// Source is named after the last of Programs, or the keyword that changes a variable.
	Source
	// Script is the base name that the script's copy has.
	Script string `json:"script"`
	// Programs are the base names of what it runs, outermost first, such as ssh, sudo, bash and setup.sh.
	Programs []string `json:"programs,omitempty"`
	// Hosts are those of the URLs among its arguments.
	Hosts []string `json:"hosts,omitempty"`
	// Paths are globs for the files that it writes. Units lists the services that it starts.
	Paths []string `json:"paths,omitempty"`
	Units []string `json:"units,omitempty"`
	// NamesProxy marks a command that mentions a proxy variable or option.
	NamesProxy bool `json:"names_proxy,omitempty"`
	// ChangesProxy marks one that sets, exports or unsets a proxy variable for the commands after it.
	ChangesProxy bool `json:"changes_proxy,omitempty"`
}
