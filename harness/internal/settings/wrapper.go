package settings

import (
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/process"
)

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
