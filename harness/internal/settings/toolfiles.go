package settings

import (
	"encoding/xml"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

// toolFiles lists the configuration of programs whose syntax is not modelled. An entry
// with no program is a place for command lines or for many programs' settings.
var toolFiles = []struct {
	// programs are the holder's Exe, and then its further Readers.
	programs, files string
}{
	{"npm node yarn pnpm", "/etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc ~/.npmrc ~/.yarnrc ~/.yarnrc.yml"},
	{"gradle java", "~/.gradle/gradle.properties"},
	{"cargo", "~/.cargo/config.toml ~/.cargo/config"},
	{"gem ruby* bundle", "/etc/gemrc ~/.gemrc"},
	{"conda mamba micromamba", "/etc/conda/.condarc ~/.condarc"},
	{"dirmngr gpg", "/etc/gnupg/dirmngr.conf ~/.gnupg/dirmngr.conf"},
	{"kubectl helm", "~/.kube/config"},
	{"", "/etc/crontab /etc/cron.d/* /var/spool/cron/* /var/spool/cron/crontabs/* /etc/supervisor/conf.d/* /etc/supervisord.d/* " +
		"/etc/containers/systemd/* ~/.config/containers/systemd/* /etc/kubernetes/*.conf " +
		"/etc/systemd/user/*.service /etc/systemd/user/*.d/*.conf ~/.config/systemd/user/*.service ~/.config/systemd/user/*.d/*.conf"},
}

func (r *reader) readToolFiles(users []user) {
	r.eachFile(users, "/etc/maven/settings.xml /opt/*maven*/conf/settings.xml ~/.m2/settings.xml", r.holdMaven)
	r.eachFile(users, "/etc/containers/containers.conf /etc/containers/containers.conf.d/*.conf ~/.config/containers/containers.conf", r.holdContainersConf)
	for _, tool := range toolFiles {
		r.eachFile(users, tool.files, func(f *file) {
			if programs := strings.Fields(tool.programs); len(programs) > 0 {
				r.hold(evidence.Holder{Kind: evidence.Config, Actor: evidence.Actor{Exe: programs[0]}, Readers: programs[1:], Settings: r.settingsInFile(f)})
			} else {
				r.holdRestOf(f)
			}
		})
	}
}

// eachFile visits the text files that space-separated patterns match, where ~ is each user's home.
func (r *reader) eachFile(users []user, patterns string, visit func(*file)) {
	for pattern := range strings.FieldsSeq(patterns) {
		expanded := []string{pattern}
		if pattern[0] == '~' {
			expanded = nil
			for _, u := range users {
				expanded = append(expanded, u.home+pattern[1:])
			}
		}
		for _, pattern := range expanded {
			for _, name := range r.glob(pattern) {
				if mode, _ := r.tree.Mode(name); mode.IsRegular() && !isBackup(name) && r.open(name) != nil {
					visit(r.open(name))
				}
			}
		}
	}
}

var mavenMeanings = map[string]evidence.Meaning{"host": evidence.ProxyHost, "port": evidence.ProxyPort, "nonProxyHosts": evidence.NoProxy}

// holdMaven adds a holder for each <proxy> of a settings.xml.
func (r *reader) holdMaven(f *file) {
	decoder := xml.NewDecoder(strings.NewReader(f.text))
	decoder.Strict = false
	var open []string
	var holder evidence.Holder
	active := true
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		inProxy := len(open) > 2 && open[1] == "proxies"
		switch token := token.(type) {
		case xml.StartElement:
			open = append(open, token.Name.Local)
		case xml.CharData:
			if !inProxy || len(open) != 4 {
				continue
			}
			line, _ := decoder.InputPos()
			entry := syntax.Entry{Name: open[3], Value: strings.TrimSpace(string(token)), Line: line}
			if entry.RunTime = syntax.RefersToVariable(entry.Value); mavenMeanings[entry.Name] != "" {
				holder.Settings = append(holder.Settings, f.setting(entry, mavenMeanings[entry.Name]))
			} else if entry.Name == "id" {
				holder.Name = entry.Value
			} else if entry.Name == "active" {
				active = entry.Value != "false"
			}
		case xml.EndElement:
			if open = open[:len(open)-1]; inProxy && len(open) == 2 {
				for i := range holder.Settings {
					holder.Settings[i].Overridden = !active
				}
				holder.Kind, holder.Exe, holder.Readers, holder.Client = evidence.Config, "mvn", []string{"java"}, "java"
				r.hold(holder)
				holder, active = evidence.Holder{}, true
			}
		}
	}
}

var keepsProxyFromContainers = regexp.MustCompile(`(?m)^\s*http_proxy\s*=\s*false`)

// holdContainersConf adds a holder for each table of Podman's configuration. The variables
// under [engine] are Podman's own, and it passes them on to containers unless http_proxy is false.
func (r *reader) holdContainersConf(f *file) {
	entries := syntax.Options(f.text)
	for _, table := range []string{"engine", "containers"} {
		var env assignments
		env.assign(f, slices.DeleteFunc(slices.Clone(entries), func(entry syntax.Entry) bool { return entry.Section != table || isSwitch(entry.Value) })...)
		holder := evidence.Holder{Kind: evidence.Config, Name: table, Actor: evidence.Actor{Exe: "podman"}, Settings: env.all, TakesNoProxy: true}
		holder.ForContainers = table == "containers" || !keepsProxyFromContainers.MatchString(f.text)
		if table == "engine" {
			holder.Client, holder.Readers = "go", []string{"buildah"}
		}
		r.hold(holder)
	}
}

// configDirs are where programs keep their configuration.
var configDirs = []string{"/etc", "/root", "/home", "/opt", "/srv", "/usr/local", "/usr/etc", "/var/lib"}

// findMentions lists the lines that name a proxy of the lab in recently changed files that no holder has. One
// of them may be why a program without proxy variables used the proxy. The search is bounded, since no verdict rests on it.
func (r *reader) findMentions() {
	const largest, perFile, most = 64 << 10, 3, 100
	if len(r.Proxies) == 0 {
		return
	}
	skip := append([]string{"/root/.ansible", "/root/.cache", "/var/lib/dpkg", "/var/lib/apt", "/var/lib/systemd"}, slices.Concat(unsearched, notDeployed)...)
	for _, dir := range configDirs {
		sweep(dir, maxFurtherFiles, skip, r.listIfAble, func(name string, entry fs.DirEntry) {
			var stat unix.Stat_t
			// The time of the last status change is the one that neither tar nor cp -p can set back.
			if !entry.Type().IsRegular() || unix.Lstat(r.Root+"/"+name, &stat) != nil || time.Unix(stat.Ctim.Unix()).Before(r.Since) {
				return
			}
			if isBackup(name) || isProse(name) || r.claimed[r.resolved(name)] || len(r.snapshot.Mentions) >= most {
				return
			}
			if f := r.peek(name, largest); f != nil && r.namesLabProxy(f.text) {
				found := slices.DeleteFunc(r.settingsInFile(f), func(s evidence.Setting) bool { return s.Meaning == evidence.NoProxy || !r.namesLabProxy(s.Value) })
				r.snapshot.Mentions = append(r.snapshot.Mentions, found[:min(len(found), perFile)]...)
			}
		})
	}
}
