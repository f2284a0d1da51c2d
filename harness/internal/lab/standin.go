package lab

import (
	"context"
	"slices"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/internal/wire/launcher"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
)

// installStandIns gives a member the stand-ins that it has from the start.
func (l *Lab) installStandIns(ctx context.Context, m *member) error {
	var files []tarball.Entry
	for _, s := range l.scenario.Internet.StandIns {
		if slices.ContainsFunc(s.Nodes, m.matches) {
			files = append(files, tarball.Entry{Data: []byte(launcher.Of(s)), To: launcher.Path(s), Mode: 0o755})
		}
	}
	return send(ctx, l.link, m.Name, files...)
}

// matches reports whether a glob matches the member's name or one of its groups. The controller must be named in full.
func (m *member) matches(pattern string) bool {
	if m.controller() {
		return pattern == m.Name
	}
	return glob.Match(pattern, m.Name) || slices.ContainsFunc(m.node.Groups, func(group string) bool { return glob.Match(pattern, group) })
}
