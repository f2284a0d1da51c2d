package standin

import (
	"errors"
	"maps"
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

func (e environment) entries() (entries list) {
	for _, name := range slices.Sorted(maps.Keys(e)) {
		entries = append(entries, name+"="+e[name])
	}
	return entries
}

func (e environment) String() string { return e.entries().String() }

var proxyVariable = regexp.MustCompile(`(?i)^(http|https|ftp|all|no)_proxy$`)

// proxyVariables returns those that have a value.
func (e environment) proxyVariables() environment {
	proxies := maps.Clone(e)
	maps.DeleteFunc(proxies, func(name, value string) bool { return value == "" || !proxyVariable.MatchString(name) })
	return proxies
}

// list is several values in a template. It becomes lines in a text, and items in a key that takes a list.
type list []string

// separator is the one character that no argument or variable can hold.
const separator = "\x00"

func (l list) String() string { return strings.Join(l, separator) }

// templates fills in the templates of one call, and collects the errors.
type templates struct {
	functions template.FuncMap
	err       error
}

// newTemplates first applies the stand-in's overrides to env.
func newTemplates(overrides map[string]string, env environment, args []string, authority authority) *templates {
	t := &templates{functions: functions(env, args, authority)}
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		if value := t.text(overrides[name]); value != "" {
			env[name] = value
		}
	}
	return t
}

func (t *templates) execute(text string) string {
	var out strings.Builder
	parsed, err := template.New("answer").Funcs(t.functions).Parse(text)
	if err == nil {
		err = parsed.Execute(&out, nil)
	}
	t.err = errors.Join(t.err, err)
	return out.String()
}

func (t *templates) text(text string) string {
	return strings.ReplaceAll(t.execute(text), separator, "\n")
}

func (t *templates) holds(condition string) bool {
	return condition == "" || !slices.Contains([]string{"", "false"}, strings.TrimSpace(t.text(condition)))
}

func (t *templates) expand(a scenario.Answer) scenario.Answer {
	for _, items := range []*[]string{&a.Fetch, &a.Pull, &a.RuntimePull, &a.Contact, &a.Remove, &a.Start, &a.Listen} {
		var expanded []string
		for _, item := range *items {
			for line := range strings.Lines(t.text(item)) {
				if line = strings.TrimSpace(line); line != "" {
					expanded = append(expanded, line)
				}
			}
		}
		*items = expanded
	}
	// An argument may hold a line break, as a script for sh -c does.
	var command []string
	for _, item := range a.Exec {
		if item = t.execute(item); item != "" {
			command = append(command, strings.Split(item, separator)...)
		}
	}
	for _, files := range []*map[string]string{&a.Download, &a.Write} {
		expanded := map[string]string{}
		for name, text := range *files {
			if name = t.text(name); name != "" {
				expanded[name] = t.text(text)
			}
		}
		*files = expanded
	}
	a.Exec, a.Print, a.PrintError = command, t.text(a.Print), t.text(a.PrintError)
	return a
}
