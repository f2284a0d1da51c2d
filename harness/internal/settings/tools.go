package settings

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/program"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

const dockerDaemonConfig = "/etc/docker/daemon.json"

// readTools reads the configuration of Docker, pip, git, wget and curl: the system's and each user's.
func (r *reader) readTools(users []user) {
	r.holdDockerDaemon(dockerDaemonConfig)
	for _, tool := range []struct {
		hold  func(name, home string)
		files []string
	}{
		{r.holdDockerClient, []string{"~/.docker/config.json"}},
		{r.holdPip, []string{"/etc/pip.conf", "/etc/xdg/pip/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf"}},
		{r.holdGit, []string{"/etc/gitconfig", "~/.config/git/config", "~/.gitconfig"}},
		{r.holdWget, []string{"/etc/wgetrc", "/usr/local/etc/wgetrc", "~/.wgetrc"}},
		{r.holdCurl, []string{"~/.curlrc", "~/.config/curlrc"}},
	} {
		for _, name := range tool.files {
			if name[0] == '/' {
				tool.hold(name, "/root")
				continue
			}
			for _, u := range users {
				tool.hold(u.home+name[1:], u.home)
			}
		}
	}
}

func (r *reader) holdConfig(exe, client string, settings []evidence.Setting) {
	r.holdByFile(evidence.Holder{Kind: evidence.Config, Actor: evidence.Actor{Exe: exe}, Client: client}, settings)
}

// dockerProxies returns a file's "proxies". Docker decodes with encoding/json, which ignores the case of keys.
// The client reads only the first value, and unlike the daemon it knows no byte order mark.
func (r *reader) dockerProxies(name string, client bool) (f *file, proxies []syntax.Field, err error) {
	if f = r.open(name); f == nil {
		return nil, nil, nil
	}
	documents, err := syntax.JSON(f.text)
	if client && strings.HasPrefix(f.text, "\ufeff") {
		documents, err = nil, &syntax.Error{Line: 1, Cause: "it begins with a byte order mark, so docker ignores it"}
	} else if client && len(documents) > 0 {
		err = nil
	}
	r.fileUnread(name, err)
	for _, document := range documents[:min(1, len(documents))] {
		for _, field := range document.Fields() {
			if strings.EqualFold(field.Key, "proxies") {
				proxies = append(proxies, field.Value.Fields()...)
			}
		}
	}
	return f, proxies, err
}

// optionMeaning knows the ways to spell a variable as a key: no_proxy, no-proxy and noProxy.
func optionMeaning(key string) evidence.Meaning {
	if scheme, ok := strings.CutSuffix(strings.ToLower(key), "proxy"); ok {
		return variableMeanings[strings.TrimRight(scheme, "_-")+"_proxy"]
	}
	return ""
}

// dockerSettings reads keys that are spelt with the given separator; the daemon and the client differ in that.
func dockerSettings(f *file, fields []syntax.Field, separator string) []evidence.Setting {
	var config assignments
	for _, field := range fields {
		if meaning := optionMeaning(field.Key); meaning != "" {
			entry, want := syntax.Entry{Name: field.Key, Value: field.Value.Written(), Line: field.Line}, string(meaning)+separator
			// The daemon checks each key against the names of its flags, and there the case matters.
			if !strings.EqualFold(field.Key, want) || separator == "-proxy" && field.Key != want {
				entry.Rejected = "the key is spelt " + want + " in this file"
			}
			config.set(want, f.setting(entry, meaning))
		}
	}
	return config.all
}

func (r *reader) holdDockerDaemon(name string) {
	f, proxies, err := r.dockerProxies(name, false)
	if f == nil {
		return
	}
	settings := dockerSettings(f, proxies, "-proxy")
	why := `dockerd takes a proxy only from "http-proxy", "https-proxy" and "no-proxy" directly under "proxies", and refuses to start on a key that it does not know`
	if refusal, ok := errors.AsType[*syntax.Error](err); ok {
		why = fmt.Sprintf("dockerd refuses to start, because line %d is not valid JSON", refusal.Line)
	}
	var known []syntax.Entry
	for _, setting := range settings {
		known = append(known, syntax.Entry{Name: setting.Name})
	}
	settings = append(settings, rejected(f, r.ignoredIn(f.text, known), nil, why)...)
	r.hold(evidence.Holder{Kind: evidence.Config, Actor: evidence.Actor{Exe: "dockerd", Unit: "docker.service"}, Client: "go", Settings: settings, TakesNoProxy: true})
}

// holdDockerClient names no client model: the values are handed to whatever runs in containers.
func (r *reader) holdDockerClient(name, _ string) {
	f, daemons, _ := r.dockerProxies(name, true)
	for i, daemon := range daemons {
		fields := daemon.Value.Fields()
		if daemon.Value.IsScalar() {
			fields = daemons[i : i+1]
		}
		settings := dockerSettings(f, fields, "Proxy")
		replaced := slices.ContainsFunc(daemons[i+1:], func(later syntax.Field) bool { return later.Key == daemon.Key })
		for i := range settings {
			settings[i].Overridden = settings[i].Overridden || replaced
			if daemon.Key != "default" && !strings.Contains(daemon.Key, ":") {
				settings[i].Rejected = `it stands neither under "default" nor under a daemon's URL`
			}
		}
		r.hold(evidence.Holder{Kind: evidence.Config, Name: daemon.Key, Actor: evidence.Actor{Exe: "docker"}, Settings: settings, ForContainers: true, TakesNoProxy: true})
	}
}

// pipSections are those that pip reads: for all commands, or for one that may fetch.
var pipSections = []string{"global", "DEFAULT", "install", "download", "wheel", "list", "index", "search", "lock", "uninstall"}

func (r *reader) holdPip(name, _ string) {
	holder := evidence.Holder{Kind: evidence.Config, Actor: evidence.Actor{Exe: "pip"}, Client: "requests"}
	r.holdSections(name, syntax.StrictConfigParser, holder, func(entry *syntax.Entry) evidence.Meaning {
		if !slices.Contains(pipSections, entry.Section) {
			entry.Rejected = "it is not in the [global] section, nor in that of a command"
		}
		if strings.EqualFold(strings.TrimPrefix(entry.Name, "--"), "proxy") {
			return evidence.AllProxy
		}
		return ""
	})
}

func (r *reader) holdGit(name, home string) {
	var config assignments
	includes := 0
	var read func(name string)
	read = func(name string) {
		f := r.open(name)
		if f == nil {
			return
		}
		entries, err := syntax.GitConfig(f.text)
		r.fileUnread(name, err)
		for _, entry := range entries {
			section, scope, _ := strings.Cut(entry.Section, ".")
			switch key := strings.ToLower(entry.Name); {
			case entry.Section == "include" && key == "path":
				if includes++; includes > maxIncludes {
					r.fileUnread(name, &syntax.Error{Line: entry.Line, Cause: "too many includes"})
					return
				}
				read(resolveFrom(path.Dir(name), home, entry.Value))
			case section == "includeif" && key == "path":
				// Whether the condition holds depends on the repository, so the file does not override this one.
				if included := r.open(resolveFrom(path.Dir(name), home, entry.Value)); included != nil {
					r.holdInline(evidence.Holder{Actor: evidence.Actor{Exe: "git"}, Settings: r.settingsInFile(included)})
				}
			case key == "proxy" && (section == "http" || section == "https" || section == "remote"):
				entry.Name = entry.Section + "." + entry.Name
				if section == "https" {
					entry.Rejected = "git has no https.proxy; http.proxy serves both schemes"
				}
				setting := f.setting(entry, evidence.AllProxy)
				setting.Scope = scope
				config.set(entry.Section, setting)
			}
		}
	}
	read(name)
	// Beside http.proxy, the common https.proxy does no harm.
	if _, ok := config.current["http"]; ok {
		config.all = slices.DeleteFunc(config.all, func(s evidence.Setting) bool { return s.Rejected != "" })
	}
	if config.all != nil {
		r.holdConfig("git", program.Git(r.tree), config.all)
	}
}

func resolveFrom(dir, home, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return path.Join(home, rest)
	}
	if path.IsAbs(name) {
		return name
	}
	return path.Join(dir, name)
}

func (r *reader) holdWget(name, _ string) {
	f := r.open(name)
	if f == nil {
		return
	}
	var config assignments
	off := false
	entries, err := syntax.Wgetrc(f.text)
	r.fileUnread(name, err)
	for _, entry := range entries {
		key := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(entry.Name))
		if meaning := optionMeaning(key); meaning != "" && meaning != evidence.AllProxy {
			// Each no_proxy adds to the list, and an empty one clears it.
			if i, ok := config.current[key]; ok && meaning == evidence.NoProxy && entry.Value != "" && config.all[i].Value != "" && len(config.all[i].Value) < maxText {
				entry.Value = config.all[i].Value + "," + entry.Value
			}
			config.set(key, f.setting(entry, meaning))
		} else if key == "useproxy" {
			off = slices.Contains([]string{"off", "no", "0"}, strings.ToLower(entry.Value))
			if !off && !slices.Contains([]string{"on", "yes", "1"}, strings.ToLower(entry.Value)) {
				r.fileUnread(name, &syntax.Error{Line: entry.Line, Cause: "use_proxy is neither on nor off, so wget refuses to start"})
			}
		}
	}
	if off {
		config.reset()
	}
	r.holdConfig("wget", "wget", config.all)
}

func (r *reader) holdCurl(name, _ string) {
	f := r.open(name)
	if f == nil {
		return
	}
	var config assignments
	for _, entry := range syntax.Curlrc(f.text) {
		if slices.Contains([]string{"proxy", "proxy1.0"}, strings.ToLower(entry.Name)) || entry.Name == "-x" {
			config.set("proxy", f.setting(entry, evidence.AllProxy))
		} else if strings.EqualFold(entry.Name, "noproxy") {
			config.set("noproxy", f.setting(entry, evidence.NoProxy))
		}
	}
	r.holdConfig("curl", program.Curl(r.tree), config.all)
}
