package starter

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/project/playbook"
	"github.com/proxygate/proxygate/harness/scenario"
)

// maxOwnNodes is the most groups that get a node each. Where there are more, they are seldom each a kind of machine.
const maxOwnNodes = 4

// hostsPatterns lists the hosts of a playbook's plays. In place of an import that is no local file, it has the import itself.
func hostsPatterns(path string) (patterns []string, err error) {
	plays, err := playbook.Plays(path)
	for _, play := range plays {
		if play.Err != nil && !errors.Is(play.Err, playbook.ErrCycle) {
			play.Hosts = "import_playbook " + play.Import
		}
		patterns = append(patterns, play.Hosts)
	}
	return patterns, err
}

var (
	withDefault = regexp.MustCompile(`\{\{[^}]*\b(?:default|d)\(\s*['"]([^'"]*)['"][^}]*\}\}`)
	subscript   = regexp.MustCompile(`\[[-\d:]*\]`)
	groupName   = regexp.MustCompile(`^\w[\w.-]*$`)
	noGroup     = []string{"", "all", "*", "ungrouped", "localhost", "127.0.0.1"}
)

// nodesFor proposes nodes on which each play has a host.
func nodesFor(patterns []string) (nodes []scenario.Node, empty, unread []string) {
	var groups, excluded []string
	also := map[string][]string{}
	add := func(list []string, name string) []string {
		if slices.Contains(list, name) {
			return list
		}
		return append(list, name)
	}
	for _, pattern := range patterns {
		plain := subscript.ReplaceAllString(withDefault.ReplaceAllString(pattern, "$1"), "")
		if strings.Contains(plain, "{{") {
			unread = add(unread, pattern)
			continue
		}
		first := ""
		for term := range strings.SplitSeq(strings.ReplaceAll(plain, ":", ","), ",") {
			term = strings.TrimSpace(term)
			switch name := strings.TrimLeft(term, "!&"); {
			case slices.Contains(noGroup, name):
			case !groupName.MatchString(name):
				unread = add(unread, pattern)
			case term[0] == '!':
				excluded = add(excluded, name)
			case term[0] == '&' && first != "":
				also[first] = add(also[first], name)
			default:
				groups, first = add(groups, name), name
			}
		}
	}
	var members []string
	for i, group := range groups {
		own := []string{group}
		for _, name := range also[group] {
			own = add(own, name)
		}
		for _, name := range own {
			members = add(members, name)
		}
		nodes = append(nodes, scenario.Node{Name: "node" + strconv.Itoa(i+1), Groups: own})
	}
	if len(nodes) == 0 || len(nodes) > maxOwnNodes {
		nodes = []scenario.Node{{Name: "node1", Groups: members}}
	}
	return nodes, slices.DeleteFunc(excluded, func(name string) bool { return slices.Contains(members, name) }), unread
}
