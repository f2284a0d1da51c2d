package settings

import (
	"net/url"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

var variableMeanings = map[string]evidence.Meaning{
	"http_proxy":  evidence.HTTPProxy,
	"https_proxy": evidence.HTTPSProxy,
	"ftp_proxy":   evidence.FTPProxy,
	"all_proxy":   evidence.AllProxy,
	"no_proxy":    evidence.NoProxy,
}

// splitVariable recognises a proxy variable in any letter case, as Python does, and under a prefix such as CONTAINERD_.
func splitVariable(name string) (prefix string, meaning evidence.Meaning) {
	const suffix = "_proxy"
	stem := len(name) - len(suffix)
	if stem < 0 || !strings.EqualFold(name[stem:], suffix) || !syntax.IsName(name) {
		return "", ""
	}
	start := strings.LastIndexByte(name[:stem], '_') + 1
	if meaning = variableMeanings[strings.ToLower(name[start:])]; meaning == "" {
		return "", ""
	}
	return name[:start], meaning
}

func isProxyVariable(name string) bool {
	_, meaning := splitVariable(name)
	return meaning != ""
}

// meaningOfAssignment says what a proxy variable is for. A switch, such as USE_HTTP_PROXY=true, is none.
func meaningOfAssignment(name, value string) (evidence.Meaning, bool) {
	prefix, meaning := splitVariable(name)
	isAddress := meaning == evidence.NoProxy || value == "" || strings.ContainsAny(value, ":.${")
	return meaning, meaning != "" && (prefix == "" || isAddress && !isSwitch(value))
}

func isSwitch(value string) bool {
	return slices.Contains([]string{"true", "false", "yes", "no", "on", "off", "0", "1"}, strings.ToLower(value))
}

func mentionsVariable(text string) bool { return strings.Contains(strings.ToLower(text), "_proxy") }

// FromEnviron picks the proxy variables from NAME=value pairs, without their passwords. It returns nil
// if all are empty. Otherwise it keeps the empty ones, since they can hide the other letter case.
func FromEnviron(environ []string) []evidence.Setting {
	settings := proxyVariables(environ)
	for i := range settings {
		settings[i] = withoutSecrets(settings[i], false)
	}
	return settings
}

// proxyVariables is FromEnviron with the values as they are.
func proxyVariables(environ []string) []evidence.Setting {
	var settings []evidence.Setting
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if meaning, ok := meaningOfAssignment(name, value); ok {
			setting := newSetting(name, meaning, value)
			// getenv finds the first of a repeated name.
			setting.Overridden = slices.ContainsFunc(settings, func(s evidence.Setting) bool { return s.Name == name })
			settings = append(settings, setting)
		}
	}
	if !hasValue(settings) {
		return nil
	}
	return settings
}

func newSetting(name string, meaning evidence.Meaning, value string) evidence.Setting {
	setting := evidence.Setting{Name: name, Meaning: meaning, Value: value}
	setting.Prefix, _ = splitVariable(name)
	if meaning != evidence.NoProxy {
		setting.Unescaped = unescapedIn(passwordOf(value))
	}
	return setting
}

// passwordOf finds a password as its author meant it, up to the last @, even where no client would.
func passwordOf(proxy string) string {
	at := strings.LastIndexByte(proxy, '@')
	if at < 0 {
		return ""
	}
	userinfo := proxy[:at]
	if _, rest, ok := strings.Cut(userinfo, "://"); ok {
		userinfo = rest
	}
	_, password, _ := strings.Cut(userinfo, ":")
	return password
}

// unescapedIn lists the characters that RFC 3986 does not allow in a URL's userinfo.
func unescapedIn(password string) string {
	var found []rune
	for _, c := range "@#/?[] \"<>\\^`{|}" {
		if strings.ContainsRune(password, c) {
			found = append(found, c)
		}
	}
	if _, err := url.PathUnescape(password); err != nil {
		found = append(found, '%')
	}
	return string(found)
}

func hasValue(settings []evidence.Setting) bool {
	return slices.ContainsFunc(settings, func(s evidence.Setting) bool { return s.Value != "" })
}

func inForce(s evidence.Setting) bool { return !s.Overridden && s.Rejected == "" }

func onlyInForce(settings []evidence.Setting) []evidence.Setting {
	return slices.DeleteFunc(slices.Clone(settings), func(s evidence.Setting) bool { return !inForce(s) })
}

// assignments are settings in the order read, where a later one replaces an earlier one of its name.
type assignments struct {
	all []evidence.Setting
	// current indexes the ones in force.
	current   map[string]int
	resetUpTo int
}

// set adds a setting. The key says which settings replace each other.
func (a *assignments) set(key string, setting evidence.Setting) {
	if inForce(setting) {
		a.unset(key)
		if a.current == nil {
			a.current = map[string]int{}
		}
		a.current[key] = len(a.all)
	}
	a.all = append(a.all, setting)
}

func (a *assignments) unset(key string) {
	if i, ok := a.current[key]; ok {
		a.all[i].Overridden = true
		delete(a.current, key)
	}
}

func (a *assignments) reset() {
	for i := a.resetUpTo; i < len(a.all); i++ {
		a.all[i].Overridden = true
	}
	a.current, a.resetUpTo = nil, len(a.all)
}

func (a *assignments) merge(variables []evidence.Setting) {
	for _, setting := range variables {
		a.set(setting.Name, setting)
	}
}

// assign applies those of a file's entries that are proxy variables.
func (a *assignments) assign(f *file, entries ...syntax.Entry) {
	for _, entry := range entries {
		if meaning, ok := meaningOfAssignment(entry.Name, entry.Value); ok && entry.Unset && entry.Rejected == "" {
			a.unset(entry.Name)
		} else if ok && !entry.Unset {
			a.set(entry.Name, f.setting(entry, meaning))
		}
	}
}

func (f *file) setting(entry syntax.Entry, meaning evidence.Meaning) evidence.Setting {
	setting := newSetting(entry.Name, meaning, entry.Value)
	setting.Place, setting.Rejected, setting.RunTime = f.place(entry.Line), entry.Rejected, entry.RunTime
	return setting
}
