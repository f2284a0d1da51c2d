package starter

import (
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// variables is what a project's files say about its variables.
type variables struct {
	// read has the names that a template expression uses, and defined the value that each name is first given.
	read    map[string]bool
	defined map[string]*yaml.Node
	// examples has the values of definitions that are commented out.
	examples map[string]string
	// setsEnvironment says that some play or task has an environment keyword that names a proxy.
	setsEnvironment bool
	// mentioned has every key and value of the project's YAML, other than its requirements files.
	mentioned map[string]bool
	// looksUpURL says that some expression fetches a URL, which Ansible does on the controller.
	looksUpURL bool
}

var (
	expression     = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	quoted         = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	word           = regexp.MustCompile(`\w+`)
	urlLookup      = regexp.MustCompile(`\(\s*['"](ansible\.builtin\.)?url['"]\s*,`)
	commentedOut   = regexp.MustCompile(`(?m)^\s*#\s*(\w+):[ \t]*(\S.*)$`)
	variableFolder = regexp.MustCompile(`(^|/)(defaults|vars|group_vars|host_vars)/`)
)

func readVariables(root string) variables {
	v := variables{read: map[string]bool{}, defined: map[string]*yaml.Node{}, examples: map[string]string{}, mentioned: map[string]bool{}}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == root || stem(path) == "requirements":
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || slices.Contains([]string{"test", "tests", "docs", "node_modules", "venv"}, entry.Name())):
			return filepath.SkipDir
		case isYAML(path) || filepath.Ext(path) == ".j2" || filepath.Base(filepath.Dir(path)) == "templates" || filepath.Base(filepath.Dir(path)) == "group_vars":
			rel, _ := filepath.Rel(root, path)
			v.readFile(filepath.ToSlash(rel), readText(path))
		}
		return nil
	})
	return v
}

func (v *variables) readFile(name, text string) {
	for _, match := range commentedOut.FindAllStringSubmatch(text, -1) {
		v.examples[match[1]] = match[2]
	}
	var doc yaml.Node
	if !isYAML(name) && !variableFolder.MatchString(name) || yaml.Unmarshal([]byte(text), &doc) != nil || len(doc.Content) == 0 {
		v.readExpressions(text)
		return
	}
	// A scenario, such as one that an earlier run saved, is no part of the project.
	if !strings.Contains(text, "lab_proxy_url") {
		v.readNode(doc.Content[0], variableFolder.MatchString(name))
	}
}

// readNode reads a YAML value. defines says that its keys are variables.
func (v *variables) readNode(n *yaml.Node, defines bool) {
	v.readExpressions(n.Value)
	v.mentioned[n.Value] = true
	for i, inner := range n.Content {
		key := ""
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			key = strings.TrimPrefix(n.Content[i-1].Value, "ansible.builtin.")
		}
		if defines && key != "" && v.defined[key] == nil {
			v.defined[key] = inner
		}
		if key == "when" {
			v.readExpressions("{{ " + flatten(inner) + " }}")
		}
		v.setsEnvironment = v.setsEnvironment || key == "environment" && strings.Contains(strings.ToLower(flatten(inner)), "proxy")
		v.readNode(inner, key == "vars" || key == "set_fact")
	}
}

func (v *variables) readExpressions(text string) {
	for _, code := range expression.FindAllString(text, -1) {
		v.looksUpURL = v.looksUpURL || urlLookup.MatchString(code)
		code = quoted.ReplaceAllString(code, "''")
		for _, at := range word.FindAllStringIndex(code, -1) {
			// An attribute or a filter is no variable.
			if before := strings.TrimSpace(code[:at[0]]); !strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "|") {
				v.read[code[at[0]:at[1]]] = true
			}
		}
	}
}

// flatten joins all the text of a value, which may be nil.
func flatten(n *yaml.Node) string {
	if n == nil || n.Tag == "!!null" {
		return ""
	}
	parts := []string{n.Value}
	for _, inner := range n.Content {
		parts = append(parts, flatten(inner))
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

// The names that projects give to their variables. Those of a reverse proxy, or of kube-proxy, must not match.
var (
	proxyURLName    = regexp.MustCompile(`(?i)(^|_)https?_?proxy(_url|_server)?$|^((apt|yum|dnf|corporate|outbound|system)_)?proxy(_url|_server)?$`)
	proxyHostName   = regexp.MustCompile(`(?i)(^|(^|_)https?_)proxy_host$`)
	proxyPortName   = regexp.MustCompile(`(?i)(^|(^|_)https?_)proxy_port$`)
	noProxyName     = regexp.MustCompile(`(?i)(^|_)no_?proxy(_hosts|_list)?$`)
	proxySwitchName = regexp.MustCompile(`(?i)(^|_)(use|enable)_(https?_)?proxy$|(^|(^|_)https?_)proxy_enabled?$`)
	proxyMapName    = regexp.MustCompile(`(?i)(^|_)proxy_env(s|ironment|_vars)?$`)
	environmentName = regexp.MustCompile(`^[a-z]\w*_(envs?|environment|env_vars|environment_vars)$`)
)

const proxyURL = `"{{ lab_proxy_url }}"`

// proxyVariables gives the lines of the step's vars and environment that tell a project of the proxy.
func proxyVariables(v variables, isRole bool, direct []string) (vars, environment []string) {
	noProxy := strconv.Quote(strings.Join(direct, ","))
	mapping := func(noProxy string) string {
		return "{http_proxy: " + proxyURL + ", https_proxy: " + proxyURL + ", no_proxy: " + noProxy + "}"
	}
	var auxiliary, general []string
	for _, name := range slices.Sorted(maps.Keys(v.read)) {
		value := v.defined[name]
		written := flatten(value)
		isList := value != nil && value.Kind == yaml.SequenceNode
		switch {
		// To set what the project works out itself would hide its mistakes, and so would replacing its own no_proxy.
		case strings.Contains(written, "{{") && !strings.Contains(written, "lookup("), strings.HasPrefix(name, "ansible_"), strings.HasPrefix(name, "_"):
		case noProxyName.MatchString(name) && written != "" && !strings.Contains(written, "lookup("):
		case noProxyName.MatchString(name) && isList:
			auxiliary = append(auxiliary, name+": "+list(direct))
		case noProxyName.MatchString(name):
			auxiliary = append(auxiliary, name+": "+noProxy)
		case proxySwitchName.MatchString(name):
			auxiliary = append(auxiliary, name+": true")
		case proxyPortName.MatchString(name):
			auxiliary = append(auxiliary, name+`: "{{ lab_proxy_url | urlsplit('port') }}"`)
		case proxyHostName.MatchString(name):
			vars = append(vars, name+`: "{{ lab_proxy_url | urlsplit('hostname') }}"`)
		case proxyURLName.MatchString(name):
			vars = append(vars, name+": "+proxyURL)
		case proxyMapName.MatchString(name):
			vars = append(vars, name+": "+mapping(ownNoProxy(value, noProxy)))
		case !environmentName.MatchString(name) || written != "":
		case isList || value == nil && strings.HasPrefix(v.examples[name], "[") && strings.Contains(v.examples[name], "="):
			general = append(general, name+`: ["HTTP_PROXY={{ lab_proxy_url }}", "HTTPS_PROXY={{ lab_proxy_url }}", "NO_PROXY=`+noProxy[1:]+"]")
		case value != nil && value.Kind == yaml.MappingNode || value == nil && strings.HasPrefix(v.examples[name], "{"):
			general = append(general, name+": "+mapping(noProxy))
		}
	}
	environment = []string{"http_proxy: " + proxyURL, "https_proxy: " + proxyURL, "no_proxy: " + noProxy}
	switch {
	case len(vars) == 0:
		// With no variables for a proxy, users turn to those that take any environment variables.
		return general, environment
	case isRole && !v.setsEnvironment:
		// Such a role configures what it installs, and leaves its own downloads to the play.
		return append(vars, auxiliary...), environment
	}
	return append(vars, auxiliary...), nil
}

// ownNoProxy gives the no_proxy that a mapping of the project has, or else the fallback.
func ownNoProxy(mapping *yaml.Node, fallback string) string {
	for i := 0; mapping != nil && i+1 < len(mapping.Content); i += 2 {
		if own := mapping.Content[i+1].Value; strings.EqualFold(mapping.Content[i].Value, "no_proxy") && own != "" {
			return strconv.Quote(own)
		}
	}
	return fallback
}
