package settings

import (
	"bytes"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/shell"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
	"github.com/proxygate/proxygate/harness/internal/settings/tree"
)

// readPAM reads the files of pam_env, and returns what it gives a login: every variable, and the proxy's.
func (r *reader) readPAM() (environ map[string]string, settings []evidence.Setting) {
	environ = map[string]string{}
	var env assignments
	for _, source := range []struct {
		name  string
		parse func(text string, longest int) []syntax.Entry
	}{{"/etc/security/pam_env.conf", syntax.PAMConf}, {"/etc/environment", syntax.PAMEnvironment}} {
		f := r.open(source.name)
		if f == nil {
			continue
		}
		entries := source.parse(f.text, r.longestPAMLine(f))
		env.assign(f, entries...)
		env.merge(rejected(f, r.ignoredIn(f.text, entries), env.all, "pam_env does not read the line as an assignment"))
		for _, entry := range entries {
			if entry.Unset && entry.Rejected == "" {
				delete(environ, entry.Name)
			} else if entry.Rejected == "" {
				environ[entry.Name] = entry.Value
			}
		}
	}
	r.holdByFile(evidence.Holder{Kind: evidence.EnvFile}, env.all)
	return environ, onlyInForce(env.all)
}

var pamModules = []string{"/usr/lib/*/security/pam_env.so", "/lib/*/security/pam_env.so", "/usr/lib64/security/pam_env.so", "/usr/lib/security/pam_env.so"}

// longestPAMLine returns the limit on a line's length in this machine's pam_env. Linux-PAM 1.4 and 1.5 read a line
// into 8192 bytes with fgets; from 1.6 on it uses getline and has no limit. The module carries no version number.
func (r *reader) longestPAMLine(f *file) int {
	const limit = 8190
	if len(f.text) <= limit {
		return limit
	}
	for _, pattern := range pamModules {
		for _, name := range r.glob(pattern) {
			if module, err := r.tree.Read(name, tree.MaxSize); err == nil && !bytes.Contains(module, []byte("fgets")) {
				return math.MaxInt
			}
		}
	}
	return limit
}

// readEnvFiles reads the files of variables that no service names. Init scripts read those by sourcing them.
func (r *reader) readEnvFiles() {
	r.holdZypper()
	for _, name := range r.glob("/etc/environment.d/*.conf") {
		if f := r.unclaimed(name); f != nil {
			r.holdEnvironmentFile(f, true)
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

// isBackup knows the copies that editors, Ansible and package managers leave behind, and the files that people switch off by renaming.
func isBackup(name string) bool {
	ext := path.Ext(name)
	return strings.HasSuffix(name, "~") || strings.HasPrefix(ext, ".dpkg-") || strings.HasPrefix(ext, ".ucf-") ||
		slices.Contains([]string{".bak", ".orig", ".old", ".rpmnew", ".rpmsave", ".backup", ".save", ".disabled", ".off", ".example", ".sample"}, ext)
}

// holdEnvironmentFile reads NAME=value lines for a reader that may expand variables. Unless
// that reader is known to be systemd, a comment may follow a value, and lines that systemd would reject are left out.
func (r *reader) holdEnvironmentFile(f *file, bySystemd bool) {
	text := f.text
	if !bySystemd {
		text = syntax.Uncommented(text)
	}
	entries, err := syntax.EnvironmentFile(text)
	r.fileUnread(f.name, err)
	var env assignments
	for _, entry := range entries {
		if entry.RunTime = syntax.RefersToVariable(entry.Value); bySystemd || entry.Rejected == "" {
			env.assign(f, entry)
		}
	}
	r.hold(evidence.Holder{Kind: evidence.EnvFile, Settings: env.all})
}

func (r *reader) holdScript(f *file) {
	sh := r.newShell(nil)
	sh.UnknownCaller = true
	sh.Run(f.name, f.text)
	var env assignments
	r.applyShell(&env, sh, func(name string) bool {
		// A lower-case name with a prefix is the script's own variable, unless it is exported.
		prefix, _ := splitVariable(name)
		return prefix == strings.ToUpper(prefix) || sh.Exported(name)
	})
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

// applyShell copies a shell's assignments of proxy variables to env, for the names that counts accepts.
func (r *reader) applyShell(env *assignments, sh *shell.Shell, counts func(name string) bool) {
	for _, assignment := range sh.Assignments {
		if !isProxyVariable(assignment.Name) || !assignment.Unset && !counts(assignment.Name) {
			continue
		}
		if f := r.open(path.Clean(assignment.File)); f != nil {
			env.assign(f, assignment.Entry)
		}
	}
}

// scriptFiles gives the shell reader access to the tree.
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

// Fault ignores errors in the libraries that profiles source, such as completions. They may use syntax that only bash itself accepts.
func (s scriptFiles) Fault(name string, err error) {
	if text, _ := s.Text(name); mentionsVariable(text) || strings.HasPrefix(name, "/etc/profile") {
		s.fileUnread(name, err)
	}
}
