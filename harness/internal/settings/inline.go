package settings

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

// This file finds proxy settings in text whose format is not modelled: command lines, crontabs, kubeconfigs and
// the like. A setting is recognised by its name together with the shape of its value, or by naming a proxy of the lab.

var (
	schemeKey = regexp.MustCompile(`(?i)(?:^|[_.:-]|^-D)(https?|ftp|all|no)(?:[_.-]|::)?proxy$`)
	// Other names that end in "proxy" are left out, since GOPROXY and reverse_proxy mean something else.
	plainKey = regexp.MustCompile(`(?i)^(-*|npm_config_|pip_)proxy$|(^|[_.-])proxy[_.-]?(url|uri|server)$`)
	hostKey  = regexp.MustCompile(`(?i)(^|[_.-])proxy[_.-]?host(name)?$`)

	addressValue = regexp.MustCompile(`^(\w+://\S|(\S+@)?[\w.-]*[\w\]]:\d+/?$)`)
	urlValue     = regexp.MustCompile(`^\w+://\S`)
	hostValue    = regexp.MustCompile(`^[\w-]+(\.[\w-]+)+$`)
	// listValue leaves out what is code rather than a list, such as os.environ["NO_PROXY"] or a part of a sed command.
	listValue = regexp.MustCompile(`^(\[.*\]|\*|[\w.*:][\w.*:/,; -]*[\w,]|\w)$`)
	// formatted matches a value that a program's code fills in.
	formatted = regexp.MustCompile(`%[sd]|(^|[^{])\{\w*\}`)
	// handedOn matches a value that only passes on a proxy variable, if the program has one.
	handedOn = regexp.MustCompile(`(?i)^(\$+[{(]?|%\(ENV_)\w*(https?|ftp|all|no)_proxy(:?-)?(\}|\)s?)?$`)
	// keyBefore matches the name in front of a value. A bare word is not taken for one, as it could be a secret argument.
	keyBefore = regexp.MustCompile(`(?:([A-Za-z][\w.-]*)["'\]]*\s*[=:>]|(?:^|\s)(--?[A-Za-z][\w.-]*)\s)\s*["']?$`)
	namesHost = regexp.MustCompile(`(?i)host|server|addr|proxy`)
)

// mentionsProxy is a quick test that spares most text a closer look.
func (r *reader) mentionsProxy(text string) bool {
	return strings.Contains(text, "rox") || strings.Contains(text, "ROX") || strings.Contains(text, "curl ") || r.namesLabProxy(text)
}

func (r *reader) namesLabProxy(text string) bool {
	return slices.ContainsFunc(r.Proxies, func(host string) bool { return strings.Contains(text, host) })
}

// settingsInText returns the settings that a person would see in text. Their places have only a line number.
func (r *reader) settingsInText(text string) []evidence.Setting {
	const most = 1000
	if !r.mentionsProxy(text) {
		return nil
	}
	var found []evidence.Setting
	number := 0
	for line := range strings.Lines(syntax.Uncommented(text)) {
		if number++; !r.mentionsProxy(line) || len(found) > most {
			continue
		}
		line = strings.TrimSuffix(line, "\n")
		onLine := settingsByName(line)
		for _, setting := range r.labProxiesIn(line) {
			if !slices.ContainsFunc(onLine, func(s evidence.Setting) bool { return strings.Contains(s.Value, setting.Value) }) {
				onLine = append(onLine, setting)
			}
		}
		for _, setting := range onLine {
			setting.Line = number
			found = append(found, setting)
		}
	}
	return found
}

func settingsByName(line string) []evidence.Setting {
	var found []evidence.Setting
	for _, pair := range syntax.ProxyPairs(line) {
		meaning, shape := evidence.AllProxy, addressValue
		switch key := schemeKey.FindStringSubmatch(pair.Name); {
		case key != nil && strings.EqualFold(key[1], "no"):
			meaning, shape = evidence.NoProxy, listValue
		case key != nil:
			meaning = evidence.Meaning(strings.ToLower(key[1]))
		case hostKey.MatchString(pair.Name):
			meaning, shape = evidence.ProxyHost, hostValue
		case pair.Name == "-x" && strings.Contains(line, "curl ") && addressValue.MatchString(pair.Value):
		case !plainKey.MatchString(pair.Name):
			continue
		case pair.Name[0] != '-':
			// "proxy: 0.0.0.0:8080" is more often where a program listens.
			shape = urlValue
		}
		runTime := syntax.RefersToVariable(pair.Value) && !strings.ContainsAny(pair.Value[:1], "/|#=.")
		if isSwitch(pair.Value) || handedOn.MatchString(pair.Value) || !runTime && !shape.MatchString(pair.Value) {
			continue
		}
		setting := newSetting(pair.Name, meaning, pair.Value)
		setting.RunTime = runTime || formatted.MatchString(pair.Value[strings.LastIndexByte(pair.Value, '@')+1:])
		found = append(found, setting)
	}
	return found
}

// labProxiesIn finds the lab's proxies in a line, under any name: as a URL, or as the value of a key.
func (r *reader) labProxiesIn(line string) []evidence.Setting {
	if !r.namesLabProxy(line) {
		return nil
	}
	if r.labProxy == nil {
		var hosts []string
		for _, host := range r.Proxies {
			hosts = append(hosts, regexp.QuoteMeta(host))
		}
		r.labProxy = regexp.MustCompile(`(\w+://(?:[^\s/"']*@)?\[?|\b)(?:` + strings.Join(hosts, "|") + `)\b(\]?:\d+)?`)
	}
	var found []evidence.Setting
	for _, match := range r.labProxy.FindAllStringSubmatchIndex(line, 20) {
		name, value := "", line[match[0]:match[1]]
		if key := keyBefore.FindStringSubmatch(line[max(0, match[0]-100):match[0]]); key != nil {
			name = key[1] + key[2]
		}
		switch isURL, hasPort := match[3] > match[2], match[4] >= 0; {
		case strings.HasSuffix(strings.ToLower(name), "no_proxy"), strings.Contains(name, "nonProxy"):
		case isURL, hasPort && name != "":
			found = append(found, newSetting(cmp.Or(name, "proxy"), evidence.AllProxy, value))
		case namesHost.MatchString(name):
			found = append(found, newSetting(name, evidence.ProxyHost, value))
		}
	}
	return found
}

// settingsInFile is settingsInText with whole places.
func (r *reader) settingsInFile(f *file) []evidence.Setting {
	found := r.settingsInText(f.text)
	for i := range found {
		found[i].Place = f.place(found[i].Line)
	}
	return found
}

// settingsInWords reads the words of a command, which its own syntax has already split. f is nil for a process's arguments.
func (r *reader) settingsInWords(f *file, words []syntax.Word) []evidence.Setting {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Text
	}
	found := r.settingsInText(strings.Join(texts, " "))
	for i, setting := range found {
		found[i].Line = 0
		at := slices.IndexFunc(texts, func(text string) bool { return strings.Contains(text, setting.Name) })
		if f != nil {
			found[i].Place = f.place(words[max(at, 0)].Line)
		}
	}
	return found
}

// notAmong removes from found the settings that a real reader has already given.
func notAmong(known, found []evidence.Setting) []evidence.Setting {
	return slices.DeleteFunc(found, func(s evidence.Setting) bool {
		return slices.ContainsFunc(known, func(k evidence.Setting) bool {
			return k.File == s.File && (k.Line == s.Line && strings.HasSuffix(k.Name, s.Name) || strings.Contains(k.Value, s.Value))
		})
	})
}

// holdInline adds a holder of kind Inline, unless all that its settings do is keep a command away from a proxy.
func (r *reader) holdInline(holder evidence.Holder) {
	// A manifest is read again if a component names it.
	for _, known := range r.snapshot.Holders {
		if known.Actor == holder.Actor && known.Name == holder.Name {
			holder.Settings = notAmong(known.Settings, holder.Settings)
		}
	}
	if slices.ContainsFunc(holder.Settings, func(s evidence.Setting) bool {
		isVariable := isProxyVariable(s.Name)
		return s.Meaning != evidence.NoProxy || isVariable && s.Value != "*"
	}) {
		holder.Kind = evidence.Inline
		r.hold(holder)
	}
}

// holdRestOf adds the settings in a file's text that no holder has yet.
func (r *reader) holdRestOf(f *file) {
	if isProse(f.name) {
		return
	}
	found := r.settingsInFile(f)
	for _, holder := range r.snapshot.Holders {
		found = notAmong(holder.Settings, found)
	}
	holder := evidence.Holder{Settings: found}
	if match := definesService.FindStringSubmatch(f.name); match != nil {
		holder.Unit = match[1] + match[2] + ".service"
	}
	r.holdInline(holder)
}

// definesService matches a quadlet, and a unit or drop-in of a user's own systemd.
var definesService = regexp.MustCompile(`/containers/systemd/([^/]+)\.container$|/systemd/user/([^/]+)\.service(?:\.d/[^/]+\.conf)?$`)

// isProse knows the files that describe or record settings, and configure nothing.
func isProse(name string) bool {
	base := strings.ToLower(path.Base(name))
	return strings.HasPrefix(base, "readme") || strings.HasSuffix(base, "_history") || strings.HasPrefix(name, "/var/log/") ||
		slices.Contains([]string{".md", ".rst", ".log"}, path.Ext(base))
}

// ignoredIn returns the proxies that a person would see in text although its real parser found no such entries.
func (r *reader) ignoredIn(text string, parsed []syntax.Entry) []evidence.Setting {
	return slices.DeleteFunc(r.settingsInText(text), func(s evidence.Setting) bool {
		name := strings.ToLower(s.Name)
		return !schemeKey.MatchString(name) && !plainKey.MatchString(name) || slices.ContainsFunc(parsed, func(entry syntax.Entry) bool {
			return strings.HasSuffix(strings.ToLower(entry.Name), name) || strings.Contains(entry.Value, s.Name)
		})
	})
}

// rejected places settings in a file and marks them as ignored by its reader. It leaves
// out those whose value is in effect anyway: a second, useless spelling does no harm.
func rejected(f *file, found, others []evidence.Setting, why string) []evidence.Setting {
	found = slices.DeleteFunc(found, func(s evidence.Setting) bool {
		return slices.ContainsFunc(others, func(other evidence.Setting) bool {
			return inForce(other) && other.Value == s.Value && (other.Meaning == s.Meaning || other.Meaning == evidence.AllProxy || s.Meaning == evidence.AllProxy)
		})
	})
	for i := range found {
		found[i].Place, found[i].Rejected = f.place(found[i].Line), why
	}
	return found
}

// holdSkippedFiles adds the proxies in the files of a folder that its reader has passed over because of their names.
func (r *reader) holdSkippedFiles(dir string, holder evidence.Holder, others []evidence.Setting, why string) {
	for _, entry := range r.list(dir) {
		name := path.Join(dir, entry.Name())
		forOtherShell := slices.Contains([]string{".csh", ".zsh", ".fish"}, path.Ext(name))
		if _, read := r.files[name]; read || isBackup(name) || isProse(name) || forOtherShell || entry.Name()[0] == '.' {
			continue
		}
		if f := r.peek(name, maxSearchedSize); f != nil {
			holder.Settings = rejected(f, proxiesOnly(r.ignoredIn(f.text, nil)), others, why)
			r.hold(holder)
		}
	}
}

// proxiesOnly drops the lists of exceptions. Where a program has no option for one, people often make one up, and that does no harm.
func proxiesOnly(settings []evidence.Setting) []evidence.Setting {
	return slices.DeleteFunc(settings, func(s evidence.Setting) bool { return s.Meaning == evidence.NoProxy })
}
