package settings

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/program"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

// maxIncludes bounds the files that a configuration may pull in, which may form a cycle.
const maxIncludes = 100

var (
	// aptPart is the name of a file that apt reads from a folder: no extension, or .conf.
	aptPart     = regexp.MustCompile(`^[\w:-]+$|^[\w:-][\w:.-]*\.conf$`)
	aptDetector = regexp.MustCompile(`(?i)^Acquire::(https?)::Proxy-?Auto-?Detect$`)
	aptProxy    = regexp.MustCompile(`(?i)^(?:Binary::[^:]+::)?Acquire::(https?|ftp)::Proxy(?:::(.+))?$`)
)

func (r *reader) readPackagers() {
	const parts = "/etc/apt/apt.conf.d"
	settings := r.holdApt(append(r.aptParts(parts), "/etc/apt/apt.conf")...)
	apt := evidence.Holder{Kind: evidence.Config, Actor: evidence.Actor{Exe: "apt"}, Client: "apt"}
	r.holdSkippedFiles(parts, apt, settings, "apt reads a file in this folder only if its name has no dot or ends in .conf")

	// /etc/yum.conf is a link to dnf.conf where dnf has replaced yum.
	exe, yum := "dnf", r.resolved("/etc/yum.conf") == "/etc/yum.conf" && r.open("/etc/yum.conf") != nil
	if yum && r.open("/etc/dnf/dnf.conf") == nil {
		exe = "yum"
	}
	if yum {
		r.holdDnf("/etc/yum.conf", "yum")
	}
	for _, pattern := range []string{"/etc/dnf/dnf.conf", "/etc/dnf/libdnf5.conf.d/*.conf", "/etc/yum.repos.d/*.repo", "/etc/yum/repos.d/*.repo", "/etc/distro.repos.d/*.repo"} {
		for _, name := range r.glob(pattern) {
			r.holdDnf(name, exe)
		}
	}
	r.holdRHSM("/etc/rhsm/rhsm.conf")
}

func (r *reader) aptParts(dir string) []string {
	var names []string
	for _, entry := range r.list(dir) {
		if name := path.Join(dir, entry.Name()); aptPart.MatchString(entry.Name()) && !r.isDir(name) {
			names = append(names, name)
		}
	}
	return names
}

// holdApt reads files as one configuration, adds a holder for each, and returns all their settings.
func (r *reader) holdApt(names ...string) []evidence.Setting {
	var config assignments
	var afterwards []func()
	includes := 0
	var read func(names ...string)
	read = func(names ...string) {
		for _, name := range names {
			f := r.open(name)
			if f == nil {
				continue
			}
			entries, err := syntax.Apt(f.text)
			r.fileUnread(name, err)
			afterwards = append(afterwards, func() { config.merge(r.ignoredByApt(f, entries, err, config.all)) })
			for _, entry := range entries {
				if entry.Name != syntax.AptInclude {
					config.applyApt(f, entry)
				} else if includes++; includes > maxIncludes {
					r.fileUnread(name, &syntax.Error{Line: entry.Line, Cause: "too many #include directives"})
					break
				} else if strings.HasSuffix(entry.Value, "/") {
					read(r.aptParts(entry.Value)...)
				} else {
					read(entry.Value)
				}
			}
		}
	}
	read(names...)
	for _, addIgnored := range afterwards {
		addIgnored()
	}
	r.holdConfig("apt", "apt", config.all)
	return config.all
}

// ignoredByApt returns the proxies in a file that apt does not get: because it refuses the file, or does not know the option as written.
func (r *reader) ignoredByApt(f *file, entries []syntax.Entry, err error, others []evidence.Setting) []evidence.Setting {
	why := `apt knows only the form Acquire::http::Proxy "URL"; with no equals sign`
	if refusal, ok := errors.AsType[*syntax.Error](err); ok {
		why, others = refusal.Cause, nil
	}
	known := slices.DeleteFunc(slices.Clone(entries), func(entry syntax.Entry) bool {
		return !aptProxy.MatchString(entry.Name) && schemeKey.MatchString(entry.Name)
	})
	return rejected(f, proxiesOnly(r.ignoredIn(f.text, known)), others, why)
}

func (a *assignments) applyApt(f *file, entry syntax.Entry) {
	key := strings.ToLower(entry.Name)
	if entry.Unset {
		for current := range a.current {
			if strings.HasPrefix(current+"::", key+"::") {
				a.unset(current)
			}
		}
	} else if match := aptProxy.FindStringSubmatch(entry.Name); match != nil {
		// "false" is no keyword, but has no host, and so is widely used to the same effect.
		if entry.Value == "DIRECT" || strings.EqualFold(entry.Value, "false") {
			entry.Value = ""
		}
		setting := f.setting(entry, evidence.Meaning(strings.ToLower(match[1])))
		setting.Scope = match[2]
		a.set(key, setting)
	} else if match := aptDetector.FindStringSubmatch(entry.Name); match != nil && entry.Value != "" {
		// apt runs this program to learn the proxy.
		entry.RunTime = true
		a.set(key, f.setting(entry, evidence.Meaning(strings.ToLower(match[1]))))
	}
}

// holdByFile adds a copy of holder for each file that the settings come from.
func (r *reader) holdByFile(holder evidence.Holder, settings []evidence.Setting) {
	var done []string
	for _, first := range settings {
		if !slices.Contains(done, first.File) {
			done = append(done, first.File)
			holder.Settings = slices.DeleteFunc(slices.Clone(settings), func(s evidence.Setting) bool { return s.File != first.File })
			r.hold(holder)
		}
	}
}

// holdSections adds a copy of holder for each section of an INI file that has a setting.
func (r *reader) holdSections(name string, dialect syntax.Dialect, holder evidence.Holder, meaning func(*syntax.Entry) evidence.Meaning) {
	f := r.open(name)
	if f == nil {
		return
	}
	entries, err := syntax.INI(f.text, dialect)
	r.fileUnread(name, err)
	var order []string
	var all []evidence.Setting
	sections := map[string]*assignments{}
	for _, entry := range entries {
		if m := meaning(&entry); m != "" {
			if sections[entry.Section] == nil {
				order, sections[entry.Section] = append(order, entry.Section), &assignments{}
			}
			sections[entry.Section].set(strings.ToLower(entry.Name), f.setting(entry, m))
		}
	}
	for _, section := range order {
		holder.Name, holder.Settings = section, sections[section].all
		all = append(all, holder.Settings...)
		r.hold(holder)
	}
	why := holder.Exe + " has no such option in this file"
	if refusal, ok := errors.AsType[*syntax.Error](err); ok {
		why = fmt.Sprintf("%s stops reading at line %d: %s", holder.Exe, refusal.Line, refusal.Cause)
	}
	if !slices.ContainsFunc(all, func(s evidence.Setting) bool { return s.Value != "" && s.Meaning != evidence.NoProxy }) {
		known := slices.DeleteFunc(entries, func(entry syntax.Entry) bool { return meaning(&entry) == "" && schemeKey.MatchString(entry.Name) })
		holder.Name, holder.Settings = "", rejected(f, proxiesOnly(r.ignoredIn(f.text, known)), nil, why)
		r.hold(holder)
	}
}

func (r *reader) holdDnf(name, exe string) {
	holder, dialect := evidence.Holder{Kind: evidence.Config, Actor: evidence.Actor{Exe: exe}}, syntax.ConfigParser
	if exe == "dnf" && r.open(name) != nil {
		holder.Client, dialect = program.Librepo(r.tree), syntax.Libdnf
	}
	r.holdSections(name, dialect, holder, func(entry *syntax.Entry) evidence.Meaning {
		if !strings.EqualFold(entry.Name, "proxy") {
			return ""
		}
		if entry.Name != "proxy" && dialect == syntax.Libdnf {
			entry.Rejected = "dnf knows the key only in lower case"
		}
		if entry.Section == "main" && path.Ext(name) == ".repo" {
			entry.Rejected = exe + " skips a [main] section in a .repo file"
		}
		if strings.EqualFold(entry.Value, "_none_") {
			entry.Value = ""
		}
		// dnf and yum fill in variables from /etc/dnf/vars.
		entry.RunTime = syntax.RefersToVariable(entry.Value)
		return evidence.AllProxy
	})
}

func (r *reader) holdRHSM(name string) {
	meanings := map[string]evidence.Meaning{"proxy_hostname": evidence.ProxyHost, "proxy_port": evidence.ProxyPort, "no_proxy": evidence.NoProxy}
	holder := evidence.Holder{Kind: evidence.Config, Actor: evidence.Actor{Exe: "subscription-manager"}}
	f := r.open(name)
	if f == nil {
		return
	}
	entries, _ := syntax.INI(f.text, syntax.ConfigParser) // holdSections reports a syntax error.
	hasPort := slices.ContainsFunc(entries, func(entry syntax.Entry) bool {
		return meanings[strings.ToLower(entry.Name)] == evidence.ProxyPort && entry.Value != ""
	})
	r.holdSections(name, syntax.ConfigParser, holder, func(entry *syntax.Entry) evidence.Meaning {
		meaning := meanings[strings.ToLower(entry.Name)]
		if entry.Section != "server" {
			entry.Rejected = "it is not in the [server] section"
		} else if meaning == evidence.ProxyHost && entry.Value != "" && !hasPort {
			entry.Rejected = "subscription-manager connects directly unless proxy_port is set too"
		}
		return meaning
	})
}

// holdZypper reads /etc/sysconfig/proxy as libzypp does. On a machine without zypper, that file is a script like its neighbours.
func (r *reader) holdZypper() {
	if !r.isDir("/etc/zypp") {
		return
	}
	f := r.open("/etc/sysconfig/proxy")
	if f == nil {
		return
	}
	entries := syntax.Sysconfig(f.text)
	var enabled string
	for _, entry := range entries {
		if entry.Name == "PROXY_ENABLED" {
			enabled = entry.Value
		}
	}
	var config assignments
	var read []syntax.Entry
	for _, entry := range entries {
		if slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "NO_PROXY"}, entry.Name) {
			if enabled == "" && entry.Value != "" && entry.Name != "NO_PROXY" {
				entry.Rejected = `zypper uses it only if the file also has PROXY_ENABLED="yes"`
			}
			config.assign(f, entry)
			read = append(read, syntax.Entry{Name: entry.Name})
		}
	}
	config.merge(rejected(f, proxiesOnly(r.ignoredIn(f.text, read)), config.all, `zypper knows only the form HTTP_PROXY="URL", in upper case and with no export`))
	if enabled == "no" {
		config.reset()
	}
	r.hold(evidence.Holder{Kind: evidence.Config, Actor: evidence.Actor{Exe: "zypper"}, Settings: config.all})
}
