package rules

import (
	"net"
	"path"
	"slices"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/known"
)

// The functions here lead to the lines of shell scripts. The evidence has only what the scripts say, and not which
// line was running, so they list the lines that fit best.

// commands lists those of the scripts that the steps so far have copied. Of a script that was copied again, it takes the last copy.
func (t trail) commands() (all []evidence.Command) {
	for _, s := range t.stepsSoFar() {
		later := map[string]bool{}
		for _, c := range all {
			later[c.File] = true
		}
		all = append(all, those(s.Commands, func(c evidence.Command) bool { return !later[c.File] })...)
	}
	return all
}

func those(commands []evidence.Command, fits func(evidence.Command) bool) []evidence.Command {
	return slices.DeleteFunc(slices.Clone(commands), func(c evidence.Command) bool { return !fits(c) })
}

// prefer narrows commands down to those that fit, if any does.
func prefer(commands []evidence.Command, fits func(evidence.Command) bool) []evidence.Command {
	if fitting := those(commands, fits); len(fitting) > 0 {
		return fitting
	}
	return commands
}

// beforeStep gives the sources of some commands, and then that of the step that ran them.
func beforeStep(s *step, commands ...[]evidence.Command) (sources []evidence.Source) {
	for _, c := range slices.Concat(commands...) {
		if !slices.ContainsFunc(sources, func(source evidence.Source) bool { return source.Location == c.Location }) {
			sources = append(sources, c.Source)
		}
	}
	return append(sources[:min(len(sources), maxSources-1)], stepSource(s)...)
}

// ofScriptProcess leads to the command that started a process, to what changed its proxy variables, and to the call of its script.
func (t trail) ofScriptProcess(actor evidence.Actor) []evidence.Source {
	var parents []evidence.Parent
	var host string
	if flow := t.finding.Flow; flow != nil {
		if host, _, _ = net.SplitHostPort(flow.Target); flow.Ancestry != nil {
			parents = flow.Ancestry.Parents
		}
	}
	all := t.commands()
	own := starters(all, actor, parents, host)
	if len(own) == 0 {
		return stepSource(t.at)
	}
	first := own[0]
	changes := those(all, func(c evidence.Command) bool { return c.ChangesProxy && c.File == first.File && c.Line < first.Line })
	changes = changes[max(len(changes)-1, 0):]
	calls := those(all, func(c evidence.Command) bool {
		return c.File != first.File && slices.Contains(c.Programs, first.Script)
	})

	script := slices.IndexFunc(parents, func(p evidence.Parent) bool { return path.Base(p.Script) == first.Script })
	switch {
	case script < 0 || first.NamesProxy || slices.ContainsFunc(parents[:script], resetsByDesign):
	case len(changes) > 0:
		return beforeStep(t.at, changes, own, calls)
	case len(parents[script].Variables) == 0:
		// The script was not given the proxy, so none of its own lines is at fault.
		return beforeStep(t.at, calls, own)
	}
	return beforeStep(t.at, own, changes, calls)
}

// starters picks the commands that may have started a process with these parents, which contacted host.
func starters(all []evidence.Command, actor evidence.Actor, parents []evidence.Parent, host string) []evidence.Command {
	lineage := append([]evidence.Parent{{Exe: actor.Exe, Script: actor.Script}}, parents...)
	var found []evidence.Command
	// A script may have run the program itself, or one that ran it, as apt-get runs its transports.
	for _, p := range lineage {
		if found = those(all, func(c evidence.Command) bool { return runs(c, p.Exe) || runs(c, p.Script) }); len(found) > 0 {
			break
		}
	}
	if at := slices.IndexFunc(parents, func(p evidence.Parent) bool { return p.Script != "" }); at >= 0 {
		found = prefer(found, func(c evidence.Command) bool { return c.Script == path.Base(parents[at].Script) })
	}
	// The parents end at sshd, so a command that ssh brought has no script among them.
	if len(parents) > 0 {
		overSSH := !slices.ContainsFunc(parents, func(p evidence.Parent) bool { return p.Script != "" })
		found = prefer(found, func(c evidence.Command) bool { return slices.Contains(c.Programs, "ssh") == overSSH })
	}
	// A command with only other URLs contacts the host only after a redirect.
	found = prefer(found, func(c evidence.Command) bool { return len(c.Hosts) == 0 || slices.Contains(c.Hosts, host) })
	found = prefer(found, func(c evidence.Command) bool { return slices.Contains(c.Hosts, host) })
	for _, p := range parents {
		if resetsByDesign(p) {
			found = prefer(found, func(c evidence.Command) bool { return slices.Contains(c.Programs, path.Base(p.Exe)) })
		}
	}
	// Where a script has the proxy, a command that meddles with it is the likeliest to have lost it. Where it has none, such a command supplies it.
	hadProxy := len(parents) == 0 || len(parents[0].Variables) > 0
	return prefer(found, func(c evidence.Command) bool { return c.NamesProxy == hadProxy })
}

// runs reports whether a command runs a program, or the package manager that the program is a part of.
func runs(c evidence.Command, program string) bool {
	if len(c.Programs) == 0 || program == "" {
		return false
	}
	last := c.Programs[len(c.Programs)-1]
	software := known.OfProgram(program)
	return last == path.Base(program) || software.Kind == known.PackageManager && (last == software.Name || last == software.Name+"-get")
}

// ofScriptFile leads to the commands that write a file, above all those that name the proxy.
func (t trail) ofScriptFile(s *step, file string) []evidence.Source {
	writers := those(t.commands(), func(c evidence.Command) bool { return anyPathFits(c.Paths, file) })
	return beforeStep(s, prefer(writers, func(c evidence.Command) bool { return c.NamesProxy }))
}

// ofScriptUnit leads to the commands that write a service's files and start it.
func (t trail) ofScriptUnit(unit string) []evidence.Source {
	all, files := t.commands(), t.filesOf(unit)
	gave := those(all, func(c evidence.Command) bool { return files.giveSettings(c.Paths) })
	wrote := those(all, func(c evidence.Command) bool { return files.define(c.Paths) })
	started := those(all, func(c evidence.Command) bool {
		return slices.ContainsFunc(c.Units, func(pattern string) bool { return glob.Match(pattern, unit) })
	})
	writers := slices.Concat(gave, wrote)
	return beforeStep(t.at, those(writers, func(c evidence.Command) bool { return c.NamesProxy }), writers, started)
}
