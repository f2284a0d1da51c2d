package internet

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/wire/launcher"
	"github.com/proxygate/proxygate/harness/scenario"
)

// filesOf returns all that a generated package installs: its files and its units.
func filesOf(p scenario.Package) map[string]string {
	all := map[string]string{}
	for name, content := range p.Files {
		all[path.Clean(name)] = content
	}
	for name, text := range p.Units {
		if command := strings.TrimSpace(text); !strings.Contains(command, "\n") {
			text = serviceFor(command, p.Files)
		}
		all["/usr/lib/systemd/system/"+name] = text
	}
	return all
}

// serviceFor writes the unit for a command. It has no EnvironmentFile, since a proxy in a file that the real unit does not read would then pass.
func serviceFor(command string, files map[string]string) string {
	kind := "exec"
	program, _, _ := strings.Cut(command, " ")
	for name, content := range files {
		// A stand-in says when it is ready, so its first requests are made within the task that started it.
		if (name == program || path.Base(name) == program) && launcher.ClientOf(strings.NewReader(content)) != "" {
			kind = "notify"
		}
	}
	return fmt.Sprintf("[Service]\nType=%s\nExecStart=%s\n\n[Install]\nWantedBy=multi-user.target\n", kind, command)
}

// maintainerScripts returns a deb's scripts by name. As with debhelper's, the units are started after the package's own
// postinst, a unit that fails to start does not fail the install, and deb-systemd-invoke obeys policy-rc.d.
func maintainerScripts(p scenario.Package) map[string]string {
	added := map[string]string{}
	for _, unit := range slices.Sorted(maps.Keys(p.Units)) {
		if !strings.Contains(unit, "@.") {
			added["postinst"] += fmt.Sprintf("[ -n \"$2\" ] || systemctl enable %[1]s || true\nsystemctl daemon-reload\ndeb-systemd-invoke restart %[1]s || true\n", unit)
			added["prerm"] += fmt.Sprintf("[ \"$1\" != remove ] || systemctl disable --now %s || true\n", unit)
		}
	}
	scripts := map[string]string{}
	for _, name := range []string{"preinst", "postinst", "prerm", "postrm"} {
		own, shebang := p.Scripts[name], "#!/bin/sh -e"
		if strings.HasPrefix(own, "#!") {
			shebang, own, _ = strings.Cut(own, "\n")
		}
		if added[name] != "" {
			// The subshell keeps an exit in the package's own script from skipping the rest.
			own = fmt.Sprintf("(\n:\n%s\n)\n[ $? = 0 ] || exit 1\n%s", own, added[name])
		}
		if own != "" {
			scripts[name] = shebang + "\n" + own + "\n"
		}
	}
	return scripts
}
