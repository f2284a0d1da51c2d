package kubespray

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

// assignment is one NAME=VALUE of several; quotes and {{ }} may hold spaces.
var assignment = regexp.MustCompile(`^([A-Za-z_]\w*)=(?:"([^"]*)"|'([^']*)'|((?:\{\{.*?\}\}|[^\s"'])*))(?:\s+|$)`)

// ParseVars reads the arguments of -e as ansible-playbook does: NAME=VALUE words,
// whose values are strings, a YAML or JSON mapping, or @FILE. Later ones win.
func ParseVars(args []string) (scenario.Vars, error) {
	all := scenario.Vars{}
	for _, arg := range args {
		rest := strings.TrimSpace(arg)
		if strings.HasPrefix(rest, "@") || strings.HasPrefix(rest, "{") {
			vars, err := parseFlag[scenario.Vars]("-e", rest)
			if err != nil {
				return nil, err
			}
			for _, name := range slices.Sorted(maps.Keys(vars)) {
				if isEncrypted(vars[name]) {
					return nil, fmt.Errorf("-e: the variable %s is encrypted with ansible-vault, and the lab has no vault password: "+
						"leave it out, or give it a made-up value in plain text", name)
				}
			}
			maps.Copy(all, vars)
			continue
		}
		for {
			found := assignment.FindStringSubmatch(rest)
			if found == nil {
				return nil, fmt.Errorf("-e %q: want NAME=VALUE, a YAML mapping or @FILE", arg)
			}
			all[found[1]] = found[2] + found[3] + found[4]
			if rest = rest[len(found[0]):]; rest == "" {
				break
			}
		}
	}
	return all, nil
}

// isEncrypted reports whether a variable holds a !vault value, which a scenario stores as Ansible's JSON spells it.
func isEncrypted(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, isEncrypted)
	case map[string]any:
		return value["__ansible_vault"] != nil || slices.ContainsFunc(slices.Collect(maps.Values(value)), isEncrypted)
	}
	return false
}

// ParseProxy reads the proxy options of a scenario, given as YAML or as @FILE.
func ParseProxy(arg string) (scenario.Proxy, error) { return parseFlag[scenario.Proxy]("--proxy", arg) }

func parseFlag[T scenario.Proxy | scenario.Vars](flag, arg string) (part T, err error) {
	name, isFile := strings.CutPrefix(arg, "@")
	if !isFile {
		// The argument is not quoted, as it may hold a password.
		return scenario.ParsePart[T]([]byte(arg), flag)
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return part, fmt.Errorf("%s: %w", flag, err)
	}
	return scenario.ParsePart[T](data, flag+" "+arg)
}
