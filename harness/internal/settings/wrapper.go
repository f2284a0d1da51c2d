package settings

import (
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
	script, _ := r.tree.Read(wrapper.Script, 1<<20)
	return mentionsVariable(string(script) + strings.Join(u.command, " "))
}
