package choice

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/proxygate/proxygate/harness/scenario"
)

// values knows the variables that are plain constants in one step.
type values struct {
	*tree
	scenario *scenario.Scenario
	extra    scenario.Vars
	computed map[string]bool
}

// computedNames lists the names that a play, role or task may give a value to. It takes any key of theirs for one.
func (t *tree) computedNames() map[string]bool {
	names := map[string]bool{}
	for file, document := range t.documents {
		if holdsVariables(file) {
			continue
		}
		eachMapping(document, func(_ *yaml.Node, entries map[string]*yaml.Node) {
			for key, value := range entries {
				names[key] = true
				if key == "register" || key == "loop_var" || key == "index_var" {
					names[value.Value] = true
				}
			}
		})
	}
	return names
}

// provided matches the variables that Ansible and the lab define.
var provided = regexp.MustCompile(`^(ansible_|lab_|inventory_|group|play|role_|hostvars$|item$)`)

// of lists all values that a variable may have, in lower case. There are none if it is undefined. known is false if only Ansible can tell.
func (v values) of(name string) (texts []string, known bool) {
	extra, isExtra := v.extra[name]
	inventory, inInventory := v.scenario.Ansible.Vars[name]
	ofNode := func(node scenario.Node) bool { return node.Vars[name] != nil }
	switch {
	case isExtra:
		texts = []string{strings.ToLower(fmt.Sprint(extra))}
	case v.computed[name] || provided.MatchString(name) || slices.ContainsFunc(v.scenario.Nodes, ofNode):
		return nil, false
	case inInventory:
		texts = []string{strings.ToLower(fmt.Sprint(inventory))}
	default:
		for _, node := range v.definitions[name] {
			if node.Kind != yaml.ScalarNode {
				return nil, false
			}
			texts = append(texts, strings.ToLower(node.Value))
		}
	}
	return texts, !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "{") })
}

var (
	// isIntricate matches a condition that a false term need not make false.
	isIntricate = regexp.MustCompile(`\b(or|if)\b|(^|\W|\bnot)\(`)
	isDefined   = regexp.MustCompile(`^(\w+) is defined$`)
	isEqual     = regexp.MustCompile(`^(\w+) ?== ?['"]([^'"]*)['"]$`)
	isSwitched  = regexp.MustCompile(`^([A-Za-z_]\w*)(?: ?\| ?(?:d|default)\((?:false|False|'')\))?(?: ?\| ?bool)?$`)
)

// isFalse reports whether a condition is false on every host. It knows switches, comparisons with a text, "is defined" and "and".
func (v values) isFalse(condition string) bool {
	if isIntricate.MatchString(condition) {
		return false
	}
	return slices.ContainsFunc(strings.Split(strings.Join(strings.Fields(condition), " "), " and "), func(term string) bool {
		isOff := func(text string) bool { return text == "false" || text == "" }
		if found := isDefined.FindStringSubmatch(term); found != nil {
			texts, known := v.of(found[1])
			return known && len(texts) == 0
		}
		if found := isEqual.FindStringSubmatch(term); found != nil {
			texts, known := v.of(found[1])
			return known && !slices.Contains(texts, strings.ToLower(found[2]))
		}
		if found := isSwitched.FindStringSubmatch(term); found != nil && !slices.Contains([]string{"true", "yes"}, strings.ToLower(term)) {
			texts, known := v.of(found[1])
			return known && !slices.ContainsFunc(texts, func(text string) bool { return !isOff(text) })
		}
		return false
	})
}
