package settings

import (
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/process"
)

// unwrapped reports whether the service's main process is what ExecStart= names, or what a plain shell wrapper executes.
func (r *reader) unwrapped(u *unit, main evidence.Actor) bool {
	named, _ := r.programOf(u)
	if named.Exe == "" || named.Exe != main.Exe || named.Script != main.Script {
		return process.LanguageOf(named.Exe) == process.Shell && r.onlyExecutes(u, named.Script, main)
	}
	if process.LanguageOf(named.Exe) == "" || named.Script != "" {
		return true
	}
	// One "sh -c" looks like another that it has executed, unless its text has no exec.
	return !slices.ContainsFunc(u.command, func(arg string) bool {
		return strings.Contains(arg, "exec") || strings.Contains(arg, " -c")
	})
}

var (
	// maySetVariables errs towards yes: a wrapper that it matches is merely trusted less.
	maySetVariables = regexp.MustCompile(`(?im)proxy|\b(eval|source|export|declare|typeset|read|set\s+-\w*a|allexport)\b|(^|[\s;&|({])\.\s`)
	execLine        = regexp.MustCompile(`(?m)(?:^|[\s;])exec +([\w/.+-][^;&|<>\n]*)`)
)

// onlyExecutes reports whether a shell wrapper hands its environment to main as it got it.
func (r *reader) onlyExecutes(u *unit, script string, main evidence.Actor) bool {
	text := u.command[len(u.command)-1]
	if script != "" {
		data, _ := r.tree.Read(script, maxSearchedSize)
		text = string(data)
	}
	execs := execLine.FindAllStringSubmatch(text, -1)
	if len(execs) != 1 || maySetVariables.MatchString(text) {
		return false
	}
	next, _ := r.programOf(&unit{command: strings.Fields(execs[0][1])})
	return !strings.Contains(execs[0][1], "env ") && next.Exe == main.Exe && next.Script == main.Script && process.LanguageOf(next.Exe) != process.Shell
}

// wrapperSetsProxy reports whether the service's main process came from a shell that
// changes proxy variables. Its environment is then rightly not the one that systemd gave.
func (r *reader) wrapperSetsProxy(u *unit, main evidence.Actor) bool {
	wrapper, _ := r.programOf(u)
	if process.LanguageOf(wrapper.Exe) != process.Shell || wrapper.Exe == main.Exe && wrapper.Script == main.Script {
		return false
	}
	sh := r.newShell(nil)
	if wrapper.Script != "" {
		sh.SourceOnce(wrapper.Script)
	} else {
		args := u.throughEnv(&assignments{})[1:]
		at := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.Contains(arg, "c") })
		if at < 0 || at+1 == len(args) {
			return false
		}
		if login := slices.Contains(args, "-l") || slices.Contains(args, "--login") || strings.Contains(args[at], "l"); login {
			return true
		}
		sh.Run("", args[at+1])
	}
	return slices.ContainsFunc(sh.Touched, func(name string) bool { _, ok := meaningOf(name); return ok })
}
