package standin

import (
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/proxygate/proxygate/harness/scenario"
)

// environment has variables by name. In a template it prints as NAME=value lines.
type environment map[string]string

func variables(environ []string) environment {
	env := environment{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return env
}

func (e environment) String() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		lines = append(lines, name+"="+e[name])
	}
	return strings.Join(lines, "\n")
}

var proxyVariable = regexp.MustCompile(`(?i)^(http|https|ftp|all|no)_proxy$`)

// proxyVariables returns those that have a value.
func (e environment) proxyVariables() environment {
	proxies := maps.Clone(e)
	maps.DeleteFunc(proxies, func(name, value string) bool { return value == "" || !proxyVariable.MatchString(name) })
	return proxies
}

// expand fills in the templates of an answer. It first applies the stand-in's overrides to env.
func expand(a scenario.Answer, overrides map[string]string, env environment, args []string) (scenario.Answer, error) {
	// scenario.Load checks templates against these names.
	functions := template.FuncMap{
		"env":             func(name string) string { return env[name] },
		"proxy_variables": env.proxyVariables,
		"option":          func(name string) string { return option(args, name) },
		"last":            func() string { return strings.Join(args[max(0, len(args)-1):], "") },
		"node":            os.Hostname,
		"field":           field,
	}
	var errs []error
	one := func(text string) string {
		var out strings.Builder
		parsed, err := template.New("answer").Funcs(functions).Parse(text)
		if err == nil {
			err = parsed.Execute(&out, nil)
		}
		errs = append(errs, err)
		return out.String()
	}
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		if value := one(overrides[name]); value != "" {
			env[name] = value
		}
	}
	for _, list := range []*[]string{&a.Fetch, &a.Pull, &a.RuntimePull, &a.Contact, &a.Start, &a.Listen} {
		var expanded []string
		for _, text := range *list {
			if text = one(text); text != "" {
				expanded = append(expanded, text)
			}
		}
		*list = expanded
	}
	for _, files := range []*map[string]string{&a.Download, &a.Write} {
		expanded := map[string]string{}
		for name, text := range *files {
			if name = one(name); name != "" {
				expanded[name] = one(text)
			}
		}
		*files = expanded
	}
	a.Print = one(a.Print)
	return a, errors.Join(errs...)
}

// option returns the value of --name or -name, given after = or as the next argument.
func option(args []string, name string) string {
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		switch {
		case flag != "--"+name && flag != "-"+name:
		case joined:
			return value
		case i+1 < len(args):
			return args[i+1]
		}
	}
	return ""
}

// field returns the first value of a key in a YAML, JSON, TOML or INI file, or "" if the file or the key is missing.
func field(file, key string) string {
	text, _ := os.ReadFile(file)
	pattern := regexp.MustCompile(`(?m)^(?:[ \t-]*|[^#\n]*[{,]\s*)"?` + regexp.QuoteMeta(key) + `"?[ \t]*[:=][ \t]*(?:"([^"]*)"|'([^']*)'|(\S+))`)
	match := pattern.FindStringSubmatch(string(text))
	if match == nil {
		return ""
	}
	return strings.Join(match[1:], "")
}
