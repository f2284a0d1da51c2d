package settings

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/process"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

// unwrapped reports whether the service's main process is what ExecStart= names, or what a plain shell wrapper executes.
func (r *reader) unwrapped(u *unit, main evidence.Actor) bool {
	named := r.programOf(u)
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
	// maySetVariables matches too much on purpose. A match only means that the wrapper may have added a variable.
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
	next := r.programOf(&unit{command: strings.Fields(execs[0][1])})
	return !strings.Contains(execs[0][1], "env ") && next.Exe == main.Exe && next.Script == main.Script && process.LanguageOf(next.Exe) != process.Shell
}

// launcherOf returns the program or script that ExecStart= names, if that has handed over to another one.
func (r *reader) launcherOf(u *unit, main evidence.Actor) string {
	named := r.programOf(u)
	if named.Exe == main.Exe && named.Script == main.Script {
		return ""
	}
	return cmp.Or(named.Script, named.Exe)
}

// launcherExplains reports whether a launcher is why a main process may differ from its service's files. It is not
// if the process is merely older than those files, nor if a launcher that knows nothing of proxies has lost a variable.
func (r *reader) launcherExplains(s service, loaded *loadedUnit, main running) bool {
	changed, changesAny := r.changedByLauncher(s.unit)
	differs, lost := false, false
	for _, setting := range onlyInForce(s.settings) {
		if sourceOf(setting, main.settings) != nil || slices.Contains(changed, setting.Name) {
			continue
		}
		isLoaded := sourceOf(setting, r.environmentOf(&loaded.unit, nil, nil)) != nil || sourceOf(setting, s.unit.environment.all) == nil
		if !isLoaded || r.tree.Modified(setting.File).After(loaded.started) && (len(changed) > 0 || !changesAny) {
			return false
		}
		differs = true
		lost = lost || !slices.ContainsFunc(main.settings, func(has evidence.Setting) bool { return has.Name == setting.Name })
	}
	return changesAny || differs && !lost
}

var variableName = regexp.MustCompile(`(?i)\w*(?:https?|ftp|all|no)_proxy`)

// changedByLauncher reports whether a service's launcher shows signs of changing proxy variables, and lists those that it names.
func (r *reader) changedByLauncher(u *unit) (names []string, changesAny bool) {
	launcher, command := r.programOf(u), u.throughEnv(&assignments{})
	if process.LanguageOf(launcher.Exe) != process.Shell {
		script, _ := r.tree.Read(launcher.Script, maxSearchedSize)
		text := syntax.Uncommented(string(script)) + strings.Join(command[1:], " ")
		return variableName.FindAllString(text, -1), mentionsVariable(text)
	}
	sh := r.newShell(nil)
	if launcher.Script != "" {
		sh.SourceOnce(launcher.Script)
	} else {
		args := command[1:]
		at := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.Contains(arg, "c") })
		if at < 0 || at+1 == len(args) {
			return nil, false
		}
		if login := slices.Contains(args, "-l") || slices.Contains(args, "--login") || strings.Contains(args[at], "l"); login {
			return nil, true
		}
		sh.Run("", args[at+1])
	}
	names = slices.DeleteFunc(sh.Touched, func(name string) bool { return !isProxyVariable(name) })
	return names, len(names) > 0
}
