package settings

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/shell"
)

type user struct {
	name, home string
	uid        int
}

var rootUser = user{"root", "/root", 0}

// users lists root, then everyone who has a home under /home or an ordinary user's ID.
func (r *reader) users() []user {
	const firstOrdinaryUID = 1000
	users := []user{rootUser}
	add := func(u user) {
		if u.home != "/" && r.isDir(u.home) && !slices.ContainsFunc(users, func(known user) bool { return known.home == u.home }) {
			users = append(users, u)
		}
	}
	passwd, _ := r.tree.Read("/etc/passwd", 1<<20)
	for line := range strings.Lines(string(passwd)) {
		if fields := strings.Split(line, ":"); len(fields) >= 7 && path.IsAbs(fields[5]) {
			if uid, _ := strconv.Atoi(fields[2]); uid == 0 || uid >= firstOrdinaryUID || strings.HasPrefix(fields[5], "/home/") {
				add(user{fields[0], path.Clean(fields[5]), uid})
			}
		}
	}
	for _, home := range r.glob("/home/*") {
		add(user{path.Base(home), home, -1})
	}
	return users
}

// readLogins adds what a login shell gets, and then what each user's own files add to that in an interactive one.
func (r *reader) readLogins(ctx context.Context, users []user) {
	environ, pam := r.readPAM()
	first := rootUser
	if uid := os.Getuid(); r.Live && uid != 0 {
		first = user{os.Getenv("USER"), os.Getenv("HOME"), uid}
		if i := slices.IndexFunc(users, func(u user) bool { return u.uid == uid }); i >= 0 {
			first = users[i]
		}
	}

	settings, ran := []evidence.Setting(nil), false
	if r.Live {
		settings, ran = r.runLogin(ctx, first, environ, pam)
	}
	sourceProfiles := func(sh *shell.Shell) {
		sh.SourceOnce("/etc/profile")
		// Some releases list these with a command, and a copied tree may lack /etc/profile.
		for _, name := range r.glob("/etc/profile.d/*.sh") {
			sh.SourceOnce(name)
		}
		sh.SourceOnce(r.profileOf(first))
	}
	if ran {
		settings = append(settings, r.rejectedInProfiles(first.environ(environ), sourceProfiles)...)
	} else {
		settings = r.followScripts(first.environ(environ), pam, sourceProfiles)
	}
	r.hold(evidence.Holder{Kind: evidence.Login, Name: first.name, Settings: settings})

	for _, u := range users {
		inherited := slices.DeleteFunc(onlyInForce(settings), func(s evidence.Setting) bool {
			return u != first && strings.HasPrefix(s.File, first.home+"/")
		})
		interactive := u.environ(environ)
		interactive["PS1"] = "$ "
		own := r.followScripts(interactive, inherited, func(sh *shell.Shell) {
			sh.SourceOnce("/etc/bash.bashrc")
			if u != first {
				sh.SourceOnce(r.profileOf(u))
			}
			sh.SourceOnce(u.home + "/.bashrc")
		})
		if slices.ContainsFunc(own[len(inherited):], func(s evidence.Setting) bool { return !r.claimed[r.resolved(s.File)] }) {
			r.hold(evidence.Holder{Kind: evidence.Login, Name: u.name + ", interactive", Settings: own})
		}
	}
	if !hasValue(proxiesOnly(slices.Clone(settings))) {
		r.holdUselessProfiles()
	}
}

// rejectedInProfiles returns what the profiles lose to an unquoted space and do not assign again. A real shell's environment does not show that.
func (r *reader) rejectedInProfiles(environ map[string]string, source func(*shell.Shell)) []evidence.Setting {
	sh := shell.New(proxyScripts{scriptFiles{r}}, environ)
	source(sh)
	var env assignments
	r.applyShell(&env, sh, sh.Exported)
	var lost []evidence.Setting
	for _, setting := range env.all {
		if setting.Rejected != "" {
			lost = append(lost, setting)
		} else {
			lost = slices.DeleteFunc(lost, func(s evidence.Setting) bool { return s.Name == setting.Name })
		}
	}
	return lost
}

// proxyScripts shows the shell reader only the scripts that mention a proxy. It reports no faults, since a real shell has run them.
type proxyScripts struct{ scriptFiles }

func (p proxyScripts) Text(name string) (string, bool) {
	if f := p.peek(name, maxSearchedSize); f != nil && path.IsAbs(name) {
		return f.text, true
	}
	return "", false
}

func (proxyScripts) Fault(string, error) {}

// holdUselessProfiles adds the proxies in /etc/profile.d that no program gets, when a login has none: those
// that are assigned and not exported, and those in files that /etc/profile does not read.
func (r *reader) holdUselessProfiles() {
	holder := evidence.Holder{Kind: evidence.EnvFile}
	for _, name := range r.glob("/etc/profile.d/*.sh") {
		f := r.unclaimed(name)
		if f == nil || !mentionsVariable(f.text) {
			continue
		}
		sh := r.newShell(nil)
		sh.Run(f.name, f.text)
		var env assignments
		r.applyShell(&env, sh, func(name string) bool { prefix, _ := splitVariable(name); return prefix == "" && !sh.Exported(name) })
		own := slices.DeleteFunc(proxiesOnly(onlyInForce(env.all)), func(s evidence.Setting) bool { return s.File != f.name })
		holder.Settings = rejected(f, own, nil, "it is not exported, so no program that the shell starts gets it")
		r.hold(holder)
	}
	r.holdSkippedFiles("/etc/profile.d", holder, nil, "/etc/profile reads a file in this folder only if its name ends in .sh")
}

// environ is what login(1) starts a shell with.
func (u user) environ(pam map[string]string) map[string]string {
	environ := map[string]string{
		"HOME": u.home, "USER": u.name, "LOGNAME": u.name, "SHELL": "/bin/bash",
		"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
	}
	maps.Copy(environ, pam)
	return environ
}

// profileOf returns the profile that bash reads for a user: the first that exists.
func (r *reader) profileOf(u user) string {
	for _, name := range []string{"/.bash_profile", "/.bash_login"} {
		if r.open(u.home+name) != nil {
			return u.home + name
		}
	}
	return u.home + "/.profile"
}

// followScripts returns the inherited settings, and after them those that the scripts export.
func (r *reader) followScripts(environ map[string]string, inherited []evidence.Setting, source func(*shell.Shell)) []evidence.Setting {
	maps.DeleteFunc(environ, func(name, _ string) bool { return isProxyVariable(name) })
	for _, setting := range inherited {
		environ[setting.Name] = setting.Value
	}
	sh := r.newShell(environ)
	source(sh)
	var env assignments
	env.merge(inherited)
	r.applyShell(&env, sh, sh.Exported)
	return env.all
}
