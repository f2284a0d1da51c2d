package standin

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"
)

// functions are what a template may call. scenario.Load checks templates against the same names.
func functions(env environment, args list, authority authority) template.FuncMap {
	return template.FuncMap{
		"env":             func(name string) string { return env[name] },
		"proxy_variables": env.proxyVariables,
		"node":            os.Hostname,
		"address":         address,

		"args":    func() list { return args },
		"arg":     func(n int) string { return args.at(n - 1) },
		"last":    func() string { return args.at(len(args) - 1) },
		"option":  func(name string) string { return options(args, name).at(0) },
		"options": func(name string) list { return options(args, name) },

		"exists": func(path string) bool { _, err := os.Stat(path); return err == nil },
		"read":   read,
		"files":  func(pattern string) (list, error) { return filepath.Glob(pattern) },
		"field":  func(path, key string) string { return fields(read(path), key).at(0) },
		"fields": func(path, key string) list { return fields(read(path), key) },

		"find":    find,
		"replace": replace,
		"split":   split,
		"join":    func(separator string, items list) string { return strings.Join(items, separator) },
		"quote":   func(text string) (string, error) { quoted, err := json.Marshal(text); return string(quoted), err },

		"certificate": authority.certificate,
		"private_key": authority.privateKey,
		"public_key":  authority.publicKey,
	}
}

func (l list) at(i int) string {
	if i < 0 || i >= len(l) {
		return ""
	}
	return l[i]
}

func address() (string, error) {
	addresses, err := net.InterfaceAddrs()
	for _, a := range addresses {
		if network, ok := a.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			return network.IP.String(), nil
		}
	}
	return "", errors.Join(errors.New("the node has no address"), err)
}

// options returns the values of --name and -name, given after = or as the next argument.
func options(args []string, name string) (values list) {
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		switch {
		case flag != "--"+name && flag != "-"+name:
		case joined:
			values = append(values, value)
		case i+1 < len(args):
			values = append(values, args[i+1])
		}
	}
	return values
}

// read gives no text for a file that is missing, as many programs treat their configuration.
func read(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimPrefix(string(text), "\ufeff")
}

const quoted = `"([^"]*)"|'([^']*)'`

var (
	scalarValue = regexp.MustCompile(`^(?:` + quoted + `|([^\s#]\S*))`)
	inlineList  = regexp.MustCompile(`^\[((?:` + quoted + `|[^\]"'])*)\]`)
	inlineItem  = regexp.MustCompile(`#.*|` + quoted + `|([^\s,]+)`)
	blockList   = regexp.MustCompile(`^(?:#.*)?\r?\n(?:[ \t]*(?:- .*|#.*)?\r?(?:\n|$))+`)
	blockItem   = regexp.MustCompile(`(?m)^[ \t]*- +(?:` + quoted + `|(\S+))`)
)

// fields returns the values of a key, at any depth, in YAML, JSON, TOML or INI. A list gives its items.
// It matches text, because a file such as a unit's environment has no name or content that says which format it is.
func fields(text, key string) (values list) {
	assignment := regexp.MustCompile(`(?m)(?:^[ \t-]*|^[^#\n]*?[{,][ \t]*)"?` + regexp.QuoteMeta(key) + `"?[ \t]*[:=][ \t]*`)
	for _, at := range assignment.FindAllStringIndex(text, -1) {
		rest := text[at[1]:]
		matches := scalarValue.FindAllStringSubmatch(rest, 1)
		if items := inlineList.FindStringSubmatch(rest); items != nil {
			matches = inlineItem.FindAllStringSubmatch(items[1], -1)
		} else if items := blockList.FindString(rest); items != "" {
			matches = blockItem.FindAllStringSubmatch(items, -1)
		}
		for _, match := range matches {
			if !strings.HasPrefix(match[0], "#") {
				values = append(values, strings.Join(match[1:], ""))
			}
		}
	}
	return values
}

// find returns every match, or its first group if the pattern has one.
func find(pattern, text string) (found list, err error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	for _, match := range compiled.FindAllStringSubmatch(text, -1) {
		found = append(found, match[min(1, len(match)-1)])
	}
	return found, nil
}

func replace(pattern, replacement, text string) (string, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return "", err
	}
	return compiled.ReplaceAllString(text, replacement), nil
}

func split(separator, text string) (items list) {
	for item := range strings.SplitSeq(text, separator) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
