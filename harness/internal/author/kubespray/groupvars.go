package kubespray

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// everyHost is Ansible's group of all hosts.
const everyHost = "all"

// groupVars is the user's group_vars folder, by group.
type groupVars map[string]variables

func readGroupVars(dir string) (groupVars, error) {
	groups := groupVars{}
	if dir == "" {
		return groups, nil
	}
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("group_vars: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("group_vars: %s is not a folder", dir)
	}
	files := os.DirFS(dir)
	return groups, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		ext := filepath.Ext(name)
		if err != nil || entry.IsDir() || !slices.Contains([]string{"", ".yml", ".yaml", ".json"}, ext) {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		var vars variables
		if err := decodeYAML(data, &vars); err != nil {
			return fmt.Errorf("%s: %w", filepath.Join(dir, name), err)
		}
		group, _, _ := strings.Cut(strings.TrimSuffix(name, ext), "/")
		groups[group] = groups[group].under(vars)
		return nil
	})
}

// narrower lists the groups that may hold only some hosts.
func (groups groupVars) narrower() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(groups)), func(name string) bool { return name == everyHost })
}

// merged does not tell groups apart: mostly the gate only asks whether and roughly how the user set a variable.
func (groups groupVars) merged() variables {
	all := groups[everyHost]
	for _, name := range groups.narrower() {
		all = all.under(groups[name])
	}
	return all
}
