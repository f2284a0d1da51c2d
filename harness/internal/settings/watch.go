package settings

import (
	"path"
	"regexp"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

// readWatched reads the further files that a scenario names. A file that does not exist is no error, since a later step may write it.
func (r *reader) readWatched() {
	done := map[string]bool{}
	visit := func(name string) {
		if f := r.unclaimed(name); f != nil && !done[name] {
			done[name] = true
			r.holdAnyFormat(f)
		}
	}
	for _, pattern := range r.Watch {
		top, below, deep := strings.Cut(pattern, "/**")
		for _, name := range r.glob(top) {
			if !r.isDir(name) {
				visit(name)
				continue
			}
			r.walk(name, func(found string) {
				if !deep || glob.Match("*"+below, strings.TrimPrefix(found, name)) {
					visit(found)
				}
			})
		}
	}
}

var (
	looksLikeUnit     = regexp.MustCompile(`(?m)^\W*\[Service\]`)
	looksLikeQuadlet  = regexp.MustCompile(`(?m)^\[(Container|Kube|Pod|Build|Image)\]`)
	looksLikeApt      = regexp.MustCompile(`(?im)^\W*Acquire\s*(::|\{)`)
	looksLikeDocument = regexp.MustCompile(`\A\x{feff}?\s*(\{|---)|(?m:^(apiVersion|kind):)`)
	looksLikeScript   = regexp.MustCompile(`\A#!|(?m:^\s*export\s)`)
	looksLikeINI      = regexp.MustCompile(`(?m)^\s*\[[^\]\n]+\]\]?\s*$`)
)

// holdAnyFormat picks a reader by the file's name, or else by its content. What that reader does not see is added as inline settings.
func (r *reader) holdAnyFormat(f *file) {
	defer r.holdRestOf(f)
	base, ext, home := strings.TrimPrefix(path.Base(f.name), "."), path.Ext(f.name), path.Dir(f.name)
	switch isVariable := isProxyVariable(base); {
	case isVariable && !strings.ContainsAny(strings.TrimSpace(f.text), "=\n"):
		// envdir and Kubernetes keep a variable in a file of its name.
		var env assignments
		env.assign(f, syntax.Entry{Name: base, Value: strings.TrimSpace(f.text), Line: 1})
		r.hold(evidence.Holder{Kind: evidence.EnvFile, Settings: env.all})
	case base == "curlrc":
		r.holdCurl(f.name, home)
	case base == "wgetrc":
		r.holdWget(f.name, home)
	case base == "gitconfig" || strings.HasSuffix(f.name, "git/config"):
		r.holdGit(f.name, home)
	case base == "pip.conf":
		r.holdPip(f.name, home)
	case ext == ".repo" || base == "dnf.conf" || base == "yum.conf":
		r.holdDnf(f.name, "dnf")
	case base == "rhsm.conf":
		r.holdRHSM(f.name)
	case ext == ".sh":
		r.holdScript(f)
	case isDocument(f.name) || looksLikeDocument.MatchString(f.text):
		r.holdDocuments(f, r.holdManifest(f))
	case looksLikeUnit.MatchString(f.text) && !looksLikeQuadlet.MatchString(f.text):
		u := &unit{}
		r.applyUnitFiles(u, []string{f.name}, r.unitSpecifiers(parseUnitName(base), f.name))
		actor := r.programOf(u)
		r.hold(evidence.Holder{Kind: evidence.EnvFile, Actor: actor, Client: r.clientOf(actor), Settings: r.environmentOf(u, nil, nil)})
	case looksLikeApt.MatchString(f.text):
		r.holdApt(f.name)
	case looksLikeScript.MatchString(f.text):
		r.holdScript(f)
	case ext == ".toml" || ext == ".ini" || looksLikeINI.MatchString(f.text):
		r.holdOptions(f)
	default:
		r.holdEnvironmentFile(f, false)
	}
}

// anyMeaning gives the meaning of a key in an unknown program's file. A key that is just "proxy" counts if its value is a URL.
func anyMeaning(key, value string) evidence.Meaning {
	if strings.EqualFold(key, "proxy") && strings.Contains(value, "://") {
		return evidence.AllProxy
	}
	if value == "true" || value == "false" {
		return ""
	}
	if meaning, ok := meaningOfAssignment(key, value); ok && key == strings.ToUpper(key) {
		return meaning
	}
	return optionMeaning(key)
}

// mayExpand marks the values that name a variable, since a program of unknown kind may expand it.
func mayExpand(settings []evidence.Setting) []evidence.Setting {
	for i := range settings {
		settings[i].RunTime = syntax.RefersToVariable(settings[i].Value)
	}
	return settings
}

// underProxy matches the path of a key that means a proxy only because of the mapping that it is in.
var underProxy = regexp.MustCompile(`(?i)\.prox(y|ies|y_servers)\.(url|https?)$`)

// holdDocuments reads YAML or JSON of an unknown schema: each mapping or list with settings is a holder.
func (r *reader) holdDocuments(f *file, documents []syntax.Node) {
	seen := map[syntax.Node]bool{}
	var search func(node syntax.Node, where string)
	search = func(node syntax.Node, where string) {
		const maxWhere = 1024
		if node.IsScalar() || seen[node] || len(where) > maxWhere {
			return
		}
		seen[node] = true
		var config assignments
		for _, field := range node.Fields() {
			value := field.Value.Written()
			meaning := anyMeaning(field.Key, value)
			if underProxy.MatchString(where+"."+field.Key) && urlValue.MatchString(value) {
				meaning = evidence.AllProxy
			}
			if meaning != "" && field.Value.Fields() == nil {
				// A program of unknown schema may well want its exceptions as a list.
				if items := field.Value.Items(); items != nil && meaning == evidence.NoProxy {
					value = strings.NewReplacer(`", "`, ",", `["`, "", `"]`, "", "[]", "").Replace(value)
				}
				config.set(field.Key, f.setting(syntax.Entry{Name: field.Key, Value: value, Line: field.Line}, meaning))
			} else {
				search(field.Value, where+"."+field.Key)
			}
		}
		for _, item := range node.Items() {
			if name, value, ok := strings.Cut(item.Text(), "="); ok {
				config.assign(f, syntax.Entry{Name: name, Value: value, Line: item.Line()})
			} else if value := item.Get("value"); value.IsScalar() {
				config.assign(f, syntax.Entry{Name: item.Get("name").Text(), Value: value.Text(), Line: item.Line()})
			} else {
				search(item, where+"[]")
			}
		}
		r.hold(evidence.Holder{Kind: evidence.Config, Name: strings.TrimPrefix(where, "."), Settings: mayExpand(config.all), TakesNoProxy: path.Ext(f.name) == ".json"})
	}
	for _, document := range documents {
		search(document, "")
	}
}

// holdOptions reads INI or TOML of an unknown schema.
func (r *reader) holdOptions(f *file) {
	var config assignments
	for _, entry := range syntax.Options(f.text) {
		if meaning := anyMeaning(entry.Name, entry.Value); meaning != "" {
			config.set(entry.Section+"."+entry.Name, f.setting(entry, meaning))
		}
	}
	r.hold(evidence.Holder{Kind: evidence.Config, Settings: mayExpand(config.all)})
}
