package settings

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
	"github.com/proxygate/proxygate/harness/internal/settings/tree"
)

// unit is a service's environment, as its files define it or as systemd has loaded it.
type unit struct {
	environment      assignments
	environmentFiles []environmentFile
	pass, unset      []string
	// command is the first ExecStart=.
	command      []string
	commandPlace evidence.Place
	// texts are the commands, and the variables other than the proxy's.
	texts []unitText
	// pam marks a service to which PAM adds variables.
	pam, masked bool
	// installed is false for a name that has only drop-ins.
	installed bool
}

type environmentFile struct {
	pattern  string
	optional bool
	namedAt  evidence.Place
}

// loadUnit reads a service's files as systemd would.
func (p *unitPath) loadUnit(name unitName) *unit {
	fragment, masked := p.fragment(name)
	u := &unit{masked: masked, installed: fragment != ""}
	files := p.dropIns(name)
	if fragment != "" {
		files = append([]string{fragment}, files...)
	}
	p.applyUnitFiles(u, files, p.unitSpecifiers(name, fragment))
	return u
}

func (r *reader) applyUnitFiles(u *unit, names []string, specifier func(byte) (string, bool)) {
	for _, name := range names {
		f := r.open(name)
		if f == nil {
			continue
		}
		directives, err := syntax.Unit(f.text)
		r.fileUnread(name, err)
		for _, d := range directives {
			if d.Section == "Service" {
				u.apply(f, d, specifier)
			}
			r.applyDirective(&u.environment, f, d, "Service", "Environment", specifier)
		}
	}
}

// freeText matches the directives whose values may well name a proxy variable without setting it.
var freeText = regexp.MustCompile(`^(Exec|Condition|Assert|X-|Description$|Documentation$|(Unset|Pass)Environment$|SetCredential|StandardInput|LogExtraFields$)`)

// applyDirective applies Environment= or DefaultEnvironment=. Whatever else looks like
// a proxy variable is kept as rejected, since its author expects it to work.
func (r *reader) applyDirective(env *assignments, f *file, d syntax.Directive, section, key string, specifier func(byte) (string, bool)) {
	// systemd passes over X- sections on purpose. Podman's generator keeps a quadlet's own lines in one.
	if strings.HasPrefix(d.Section, "X-") {
		return
	}
	var entries []syntax.Entry
	why := "systemd does not read the line as " + key + "=NAME=value; check its spelling"
	switch isVariable := isProxyVariable(d.Key); {
	case isVariable:
		entries = []syntax.Entry{{Name: d.Key, Value: d.Value, Line: d.Line, Rejected: key + "= is missing before it"}}
	case strings.EqualFold(d.Key, key):
		misplaced := ""
		if d.Key != key {
			misplaced = fmt.Sprintf("systemd knows %s=, not %s=", key, d.Key)
		} else if d.Section != section {
			misplaced = fmt.Sprintf("it is not in the [%s] section", section)
		} else if d.Value == "" {
			env.reset()
		}
		entries = d.Assignments(specifier)
		for i := range entries {
			entries[i].Rejected = cmp.Or(misplaced, entries[i].Rejected)
		}
		if misplaced == "" {
			entries = append(entries, d.CutAtSpaces()...)
		}
	case !r.mentionsProxy(d.Key + d.Value), freeText.MatchString(d.Key):
		return
	}
	env.assign(f, entries...)
	ignored := r.ignoredIn(d.Key+"="+d.Value, entries)
	for i := range ignored {
		ignored[i].Line = d.Line
	}
	env.merge(rejected(f, ignored, env.all, why))
}

func (u *unit) apply(f *file, d syntax.Directive, specifier func(byte) (string, bool)) {
	// In each list, an empty value resets it.
	extend := func(list []string) []string {
		if d.Value == "" {
			return nil
		}
		for _, word := range d.Words() {
			text, _ := syntax.Specifiers(word.Text, specifier)
			list = append(list, text)
		}
		return list
	}
	u.keepText(f, d, specifier)
	switch d.Key {
	case "EnvironmentFile":
		value, err := syntax.Specifiers(d.Value, specifier)
		if pattern, optional := strings.CutPrefix(value, "-"); value == "" {
			u.environmentFiles = nil
		} else if err == nil && path.IsAbs(pattern) {
			u.environmentFiles = append(u.environmentFiles, environmentFile{pattern, optional, f.place(d.Line)})
		}
	case "PassEnvironment":
		u.pass = extend(u.pass)
	case "UnsetEnvironment":
		u.unset = extend(u.unset)
	case "PAMName":
		u.pam = d.Value != ""
	case "ExecStart":
		if u.command != nil && d.Value != "" {
			return
		}
		if u.command, u.commandPlace = extend(nil), f.place(d.Line); len(u.command) > 0 {
			exe := strings.TrimLeft(u.command[0], "-@:+!")
			if renames := strings.Contains(strings.TrimSuffix(u.command[0], exe), "@"); renames && len(u.command) > 1 {
				u.command = u.command[1:]
			}
			u.command[0] = exe
		}
	}
}

// keepText keeps a command or a variable for holdUnitText.
func (u *unit) keepText(f *file, d syntax.Directive, specifier func(byte) (string, bool)) {
	switch {
	case d.Value == "":
		u.texts = slices.DeleteFunc(u.texts, func(text unitText) bool { return text.key == d.Key })
	case d.Key == "Environment":
		for _, entry := range d.Assignments(specifier) {
			if !isProxyVariable(entry.Name) && entry.Rejected == "" {
				u.texts = append(u.texts, variableText(d.Key, f, entry))
			}
		}
	case strings.HasPrefix(d.Key, "Exec"):
		words := d.Words()
		for i := range words {
			words[i].Text, _ = syntax.Specifiers(words[i].Text, specifier)
		}
		u.texts = append(u.texts, unitText{d.Key, f, words})
	}
}

func (r *reader) eachEnvironmentFile(u *unit, visit func(*file, []syntax.Entry)) {
	for _, source := range u.environmentFiles {
		for _, name := range r.glob(source.pattern) {
			if f := r.open(name); f != nil {
				entries, err := syntax.EnvironmentFile(f.text)
				r.fileUnread(name, err)
				visit(f, entries)
			}
		}
	}
}

// environmentOf merges a service's sources in the order of systemd.exec(5).
// Base is the manager's environment, and init is PID 1's own.
func (r *reader) environmentOf(u *unit, base, init []evidence.Setting) []evidence.Setting {
	var env assignments
	env.merge(base)
	for _, setting := range init {
		if slices.Contains(u.pass, setting.Name) {
			env.set(setting.Name, setting)
		}
	}
	env.merge(u.environment.all)
	r.eachEnvironmentFile(u, func(f *file, entries []syntax.Entry) {
		env.assign(f, entries...)
		env.merge(rejected(f, r.ignoredIn(f.text, entries), env.all, "systemd reads only NAME=value lines from an EnvironmentFile="))
	})
	for _, word := range u.unset {
		name, value, exact := strings.Cut(word, "=")
		if i, ok := env.current[name]; ok && (!exact || env.all[i].Value == value) {
			env.unset(name)
		}
	}
	u.throughEnv(&env)
	return env.all
}

var bracedVariable = regexp.MustCompile(`\$\{\w+\}`)

// throughEnv applies "ExecStart=/usr/bin/env NAME=value program" to env, and returns the command that is left.
func (u *unit) throughEnv(env *assignments) []string {
	if len(u.command) == 0 || path.Base(u.command[0]) != "env" {
		return u.command
	}
	given := assignments{all: env.all, current: maps.Clone(env.current)}
	for args := u.command[1:]; len(args) > 0; args = args[1:] {
		name, value, assigns := strings.Cut(args[0], "=")
		switch {
		case name == "-i" || name == "-" || name == "--ignore-environment":
			env.reset()
		case name == "--unset" && assigns:
			env.unset(value)
		case (name == "-u" || name == "--unset") && len(args) > 1:
			args = args[1:]
			env.unset(args[0])
		case strings.HasPrefix(name, "-"):
		case !assigns:
			return args
		default:
			if meaning, ok := meaningOfAssignment(name, value); ok {
				// systemd expands ${NAME} here. Only the proxy variables are known, and those that are not set are empty.
				value = bracedVariable.ReplaceAllStringFunc(value, func(reference string) string {
					other := reference[2 : len(reference)-1]
					if i, isSet := given.current[other]; isSet {
						return given.all[i].Value
					} else if isProxyVariable(other) {
						return ""
					}
					return reference
				})
				setting := newSetting(name, meaning, value)
				setting.Place, setting.RunTime = u.commandPlace, bracedVariable.MatchString(value)
				if sourceOf(setting, env.all) == nil {
					env.set(name, setting)
				}
			}
		}
	}
	return u.command
}

// reportMissingFiles reports each missing EnvironmentFile= that a unit under /etc requires. The service cannot start without it.
func (r *reader) reportMissingFiles(u *unit) {
	for _, source := range u.environmentFiles {
		at := source.namedAt
		if source.optional || !strings.HasPrefix(at.File, "/etc/") || !strings.HasPrefix(source.pattern, "/etc/") {
			continue
		}
		if _, err := r.tree.Resolve(source.pattern); tree.Missing(err) && len(r.glob(source.pattern)) == 0 {
			r.fileUnread(source.pattern, fmt.Errorf("it does not exist, but %s:%d requires it", at.File, at.Line))
		}
	}
}

// defaultEnvironment reads DefaultEnvironment= from systemd-system.conf(5).
func (r *reader) defaultEnvironment() []evidence.Setting {
	var names, dropInDirs []string
	for _, dir := range []string{"/etc/systemd", "/run/systemd", "/usr/local/lib/systemd", "/usr/lib/systemd", "/lib/systemd"} {
		if names == nil && r.open(dir+"/system.conf") != nil {
			names = []string{dir + "/system.conf"}
		}
		dropInDirs = append(dropInDirs, dir+"/system.conf.d")
	}
	var env assignments
	for _, name := range append(names, r.confFiles(dropInDirs)...) {
		if f := r.open(name); f != nil {
			directives, err := syntax.Unit(f.text)
			r.fileUnread(name, err)
			for _, d := range directives {
				r.applyDirective(&env, f, d, "Manager", "DefaultEnvironment", r.machineSpecifier)
			}
		}
	}
	return env.all
}
