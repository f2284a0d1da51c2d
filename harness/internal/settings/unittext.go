package settings

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

// This file finds the proxy settings around a service that are not among its variables:
// those in its commands and in the files that these name, and those in files that systemd never loads.

// unitText is a command of a service, or a variable that is no proxy variable but may hold options.
type unitText struct {
	key   string
	file  *file
	words []syntax.Word
}

func variableText(key string, f *file, entry syntax.Entry) unitText {
	return unitText{key, f, []syntax.Word{{Text: entry.Name + "=" + entry.Value, Line: entry.Line}}}
}

var (
	absolutePath = regexp.MustCompile(`(?:^|[\s=:@+!-])(/[\w.@/-]+)`)
	// packagedDirs hold what a distribution ships, and what is no configuration.
	packagedDirs = regexp.MustCompile(`^/(s?bin|lib\w*|usr/(s?bin|lib\w*|share)|proc|sys|dev)/`)
)

// holdUnitText adds the settings in a service's commands, in its other variables, and in the scripts and files that those name.
// It gives the variables of the main process that come from such a line their place.
func (r *reader) holdUnitText(s service, main running) {
	texts := slices.Clone(s.unit.texts)
	r.eachEnvironmentFile(s.unit, func(f *file, entries []syntax.Entry) {
		for _, entry := range entries {
			if !isProxyVariable(entry.Name) && entry.Rejected == "" {
				texts = append(texts, variableText("Environment", f, entry))
			}
		}
	})
	var found []evidence.Setting
	var named []string
	for _, text := range texts {
		found = append(found, r.settingsInWords(text.file, text.words)...)
		for _, word := range text.words {
			// Other commands name files in order to test, write or remove them.
			if text.key != "ExecStart" && text.key != "Environment" || !strings.Contains(word.Text, "/") {
				continue
			}
			for _, match := range absolutePath.FindAllStringSubmatch(word.Text, -1) {
				if name := path.Clean(match[1]); !packagedDirs.MatchString(name) && !isProse(name) && !slices.Contains(named, name) {
					named = append(named, name)
				}
			}
		}
	}
	for _, name := range named {
		if f := r.peek(name, maxSearchedSize); f != nil && name != dockerDaemonConfig {
			// A program's own scripts often handle a proxy that they may be given. Only a proxy that is written out is a setting.
			written := slices.DeleteFunc(r.settingsInFile(f), func(s evidence.Setting) bool { return s.RunTime })
			if slices.ContainsFunc(written, func(s evidence.Setting) bool { return s.Meaning != evidence.NoProxy }) {
				found = append(found, written...)
			}
		}
	}
	if found = notAmong(s.settings, found); len(found) > 0 {
		for i, variable := range main.settings {
			if source := sourceOf(variable, found); source != nil {
				main.settings[i].Place = source.Place
			}
		}
		actor := r.programOf(s.unit)
		actor.Unit = s.name.String()
		r.holdInline(evidence.Holder{Actor: actor, Settings: found})
	}
}

// otherUnitTypes matches the files and drop-in folders of units that are no services, and of users' units.
var otherUnitTypes = regexp.MustCompile(`\.(socket|mount|swap|nspawn)(\.d/|$)|^/etc/systemd/user`)

// holdUnloadedFiles adds the Environment= lines under /etc/systemd that systemd never reads, because of their file's name or folder.
func (p *unitPath) holdUnloadedFiles(services []service, defaults []evidence.Setting) {
	loaded := map[string]bool{}
	for name := range p.files {
		loaded[p.resolved(name)] = true
	}
	sweep("/etc/systemd", maxFurtherFiles, nil, p.listIfAble, func(name string, entry fs.DirEntry) {
		if !entry.Type().IsRegular() || loaded[p.resolved(name)] || isBackup(name) || isProse(name) || entry.Name()[0] == '.' {
			return
		}
		f := p.peek(name, maxSearchedSize)
		if f == nil || p.isRightlyNamed(name) {
			return
		}
		directives, _ := syntax.Unit(f.text)
		var found assignments
		for _, d := range directives {
			if (d.Key == "Environment" || d.Key == "DefaultEnvironment") && (d.Section == "Service" || !otherUnitTypes.MatchString(name)) && !strings.HasPrefix(name, "/etc/systemd/user") {
				found.assign(f, d.Assignments(p.unitSpecifiers(unitName{}, ""))...)
			}
		}
		holder, others := evidence.Holder{Kind: evidence.EnvFile, Actor: evidence.Actor{Exe: "systemd"}}, defaults
		meant, _, _ := strings.Cut(path.Base(path.Dir(name)), ".")
		if at := slices.IndexFunc(services, func(s service) bool { return s.name.prefix == meant }); at >= 0 {
			holder.Unit, others = services[at].name.String(), services[at].settings
		}
		holder.Settings = rejected(f, found.all, others, whyUnloaded(name))
		p.hold(holder)
	})
}

// isRightlyNamed reports whether a file is where systemd looks, and is unread only because no service needs it or a stronger file hides it.
func (p *unitPath) isRightlyNamed(name string) bool {
	dir := path.Dir(name)
	return path.Ext(name) == ".conf" && p.dropInDirs[dir] || path.Ext(name) == ".service" && slices.Contains(p.dirs, dir)
}

func whyUnloaded(name string) string {
	if dir := path.Dir(name); path.Ext(name) != ".conf" && (strings.HasSuffix(dir, ".service.d") || strings.HasSuffix(dir, ".conf.d")) {
		return "systemd loads a drop-in only if its name ends in .conf"
	}
	return fmt.Sprintf("systemd does not load %s; a service's drop-in belongs in /etc/systemd/system/NAME.service.d", path.Base(name))
}
