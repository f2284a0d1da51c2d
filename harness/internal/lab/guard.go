package lab

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
)

//go:embed guard.py
var guardProgram string

// defaultGuardFile is in the first folder of systemd's PATH, which is where containerd and Docker look for runc.
const defaultGuardFile = "/usr/local/sbin/runc"

// guardFor is the guard's program, which hands over to runc. Python reads what Go quotes.
func guardFor(runc string) string {
	return strings.Replace(guardProgram, `"@RUNC@"`, strconv.Quote(runc), 1)
}

func (l *Lab) installGuard(ctx context.Context, m *member) error {
	guard := m.node.PodGuard
	if guard == nil {
		return nil
	}
	return send(ctx, l.link, m.Name, tarball.Entry{Data: []byte(guardFor(guard.Runc)), To: cmp.Or(guard.File, defaultGuardFile), Mode: 0o755})
}

// findUnguarded prints the name of a process with a root of its own that may write the host's sysctls. It writes nothing itself.
// runc is left out, since it makes a container's paths read-only just after it has entered the container.
const findUnguarded = `for p in /proc/[0-9]*; do
  if [ -w "$p/root/proc/sys/kernel/core_pattern" ] && ! [ "$p/root" -ef / ] && grep -sv '^runc:' "$p/comm"; then exit; fi
done`

// checkGuards ends the run if a container was started past a node's guard, which the scenario's author is relying on.
func (l *Lab) checkGuards(ctx context.Context) error {
	for _, m := range l.pick(func(m *member) bool { return m.started && m.node.PodGuard != nil }) {
		var found strings.Builder
		if _, err := l.link.Run(ctx, m.Name, wire.Command{Args: []string{"sh", "-c", findUnguarded}}, &found); err != nil {
			return err
		}
		if found.Len() > 0 {
			return fmt.Errorf("on %s, the container of %q can change the host's kernel settings, so it was started without the pod guard: "+
				"set pod_guard.file to the path at which the runtime calls runc, and have the real runc installed elsewhere", m.Name, strings.TrimSpace(found.String()))
		}
	}
	return nil
}
