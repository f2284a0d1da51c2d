package settings

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/shell"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

// readPAM reads the files of pam_env, and returns what it gives a login: every variable, and the proxy's.
func (r *reader) readPAM() (environ map[string]string, settings []evidence.Setting) {
	environ = map[string]string{}
	var env assignments
	for _, source := range []struct {
		name  string
		parse func(string) []syntax.Entry
	}{{"/etc/security/pam_env.conf", syntax.PAMConf}, {"/etc/environment", syntax.PAMEnvironment}} {
		f := r.open(source.name)
		if f == nil {
			continue
		}
		entries := source.parse(f.text)
		env.assign(f, entries...)
		for _, entry := range entries {
			if entry.Unset {
				delete(environ, entry.Name)
			} else if entry.Rejected == "" {
				environ[entry.Name] = entry.Value
			}
		}
	}
	r.holdByFile(evidence.Holder{Kind: evidence.EnvFile}, env.all)
	return environ, onlyInForce(env.all)
}

// readEnvFiles reads the files of variables that no service has claimed. It is init scripts that read those, by sourcing them.
func (r *reader) readEnvFiles() {
	for _, name := range r.glob("/etc/environment.d/*.conf") {
		if f := r.unclaimed(name); f != nil {
			r.holdEnvironmentFile(f)
		}
	}
	for _, name := range append(r.glob("/etc/default/*"), r.glob("/etc/sysconfig/*")...) {
		// These folders hold other formats too, such as saved firewall rules.
		if f := r.unclaimed(name); f != nil && !isBackup(name) && mentionsVariable(f.text) {
			r.holdScript(f)
		}
	}
}

func (r *reader) unclaimed(name string) *file {
	if r.isDir(name) || r.claimed[r.resolved(name)] {
		return nil
	}
	return r.open(name)
}

// isBackup knows the copies that editors, Ansible and package managers leave behind.
func isBackup(name string) bool {
	ext := path.Ext(name)
	return strings.HasSuffix(name, "~") || strings.HasPrefix(ext, ".dpkg-") || strings.HasPrefix(ext, ".ucf-") ||
		slices.Contains([]string{".bak", ".orig", ".old", ".rpmnew", ".rpmsave"}, ext)
}

func (r *reader) holdEnvironmentFile(f *file) {
	entries, err := syntax.EnvironmentFile(f.text)
	r.fault(f.name, err)
	var env assignments
	env.assign(f, entries...)
	r.hold(evidence.Holder{Kind: evidence.EnvFile, Settings: env.all})
}

func (r *reader) holdScript(f *file) {
	sh := r.newShell(nil)
	sh.Run(f.name, f.text)
	var env assignments
	r.applyShell(&env, sh, func(string) bool { return true })
	// SUSE ships /etc/sysconfig/proxy with values, switched off.
	if slices.ContainsFunc(sh.Assignments, func(a shell.Assignment) bool { return a.Name == "PROXY_ENABLED" && a.Value == "no" }) {
		env.reset()
	}
	r.hold(evidence.Holder{Kind: evidence.EnvFile, File: f.name, Settings: env.all})
}

func (r *reader) newShell(environ map[string]string) *shell.Shell {
	initial := map[string]string{"HOSTNAME": HostName(r.Root, r.Live), "BASH": "/bin/bash", "BASH_VERSION": "5"}
	for name, value := range environ {
		initial[name] = value
	}
	return shell.New(scriptFiles{r}, initial)
}

// applyShell applies what a shell did to the proxy variables that counts accepts.
func (r *reader) applyShell(env *assignments, sh *shell.Shell, counts func(name string) bool) {
	for _, assignment := range sh.Assignments {
		if _, ok := meaningOf(assignment.Name); !ok || !assignment.Unset && !counts(assignment.Name) {
			continue
		}
		if assignment.Computed {
			// A login shell that really ran may have told the value already.
			if !r.Live || !r.claimed[r.resolved(assignment.File)] {
				r.fault(assignment.File, &syntax.Error{Line: assignment.Line, Cause: "only running the script would tell the value of " + assignment.Name})
			}
			env.unset(assignment.Name)
		} else if f := r.open(path.Clean(assignment.File)); f != nil {
			env.assign(f, assignment.Entry)
		}
	}
}

// scriptFiles shows the tree to scripts.
type scriptFiles struct{ *reader }

func (s scriptFiles) Text(name string) (string, bool) {
	if !path.IsAbs(name) || s.isDir(name) {
		return "", false
	}
	if f := s.open(path.Clean(name)); f != nil {
		return f.text, true
	}
	return "", false
}

func (s scriptFiles) Mode(name string) (fs.FileMode, bool) {
	mode, err := s.tree.Mode(name)
	return mode, err == nil
}

func (s scriptFiles) Glob(pattern string) []string { return s.glob(pattern) }

// Fault spares the libraries that profiles pull in, such as completions: they may use syntax that only bash itself accepts.
func (s scriptFiles) Fault(name string, err error) {
	if text, _ := s.Text(name); mentionsVariable(text) || strings.HasPrefix(name, "/etc/profile") {
		s.fault(name, err)
	}
}
