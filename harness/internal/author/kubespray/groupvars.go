package kubespray

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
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
	names, err := filesBelow(files, ".", nil)
	if err != nil {
		return nil, fmt.Errorf("group_vars: %w", err)
	}
	for _, name := range names {
		ext := filepath.Ext(name)
		// Ansible leaves out hidden files too.
		if !slices.Contains([]string{"", ".yml", ".yaml", ".json"}, ext) || strings.Contains("/"+name, "/.") {
			continue
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, fmt.Errorf("group_vars: %w", err)
		}
		if bytes.HasPrefix(data, []byte("$ANSIBLE_VAULT;")) {
			return nil, fmt.Errorf("%s is encrypted with ansible-vault, and the lab has no vault password: give a copy of the folder without this file",
				filepath.Join(dir, name))
		}
		var vars variables
		if err := decodeYAML(data, &vars); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Join(dir, name), err)
		}
		group, _, _ := strings.Cut(strings.TrimSuffix(name, ext), "/")
		groups[group] = groups[group].overriddenBy(vars)
	}
	return groups, nil
}

// filesBelow lists the files below a folder in the order of their names. Like Ansible, and unlike fs.WalkDir, it follows
// symbolic links. above lists the folders that it is already inside, so that a link to one of those ends the walk.
func filesBelow(files fs.FS, name string, above []fs.FileInfo) (names []string, err error) {
	info, err := fs.Stat(files, name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(above) > 0:
		return nil, nil // a link to nothing
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return []string{name}, nil
	case !info.IsDir() || slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return nil, nil
	}
	entries, err := fs.ReadDir(files, name)
	for _, entry := range entries {
		more, err := filesBelow(files, path.Join(name, entry.Name()), append(above, info))
		if err != nil {
			return nil, err
		}
		names = append(names, more...)
	}
	return names, err
}

// narrower lists the groups that may hold only some hosts.
func (groups groupVars) narrower() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(groups)), func(name string) bool { return name == everyHost })
}

// merged does not tell groups apart: mostly the gate only asks whether and roughly how the user set a variable.
func (groups groupVars) merged() variables {
	all := groups[everyHost]
	for _, name := range groups.narrower() {
		all = all.overriddenBy(groups[name])
	}
	return all
}
