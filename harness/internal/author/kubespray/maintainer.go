package kubespray

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/proxygate/proxygate/harness/scenario"
)

// addMaintainers reads the checkout's MaintainerFile, if it has one.
func (l *library) addMaintainers(checkout string) error {
	data, err := os.ReadFile(filepath.Join(checkout, MaintainerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	own, err := scenario.ParsePart[layer](data, MaintainerFile)
	if err != nil {
		return err
	}
	var faults []error
	refuse := func(wrong bool, key, why string) {
		if wrong {
			faults = append(faults, fmt.Errorf("%s: %s: %s", MaintainerFile, key, why))
		}
	}
	const inProfile = "belongs in a profile, under x-kubespray.profiles.NAME: the top of the file adds to every profile"
	playsBook := func(step scenario.Step) bool { return step.Playbook != "" }
	refuse(own.Name != "", "name", "the gate names its scenarios after the profiles")
	refuse(own.Version != 0 && own.Version != scenario.Version, "version", fmt.Sprintf("must be %d, or left out", scenario.Version))
	refuse(len(own.Nodes) > 0, "nodes", inProfile)
	refuse(slices.ContainsFunc(own.Steps, playsBook), "steps", "a playbook "+inProfile)
	refuse(len(own.Gate.Covers) > 0, "x-kubespray.covers", inProfile)
	refuse(len(own.Gate.Variables) > 0, "x-kubespray.variables", inProfile)
	refuse(len(own.Gate.Include) > 0, "x-kubespray.include", inProfile)
	refuse(len(own.Gate.Steps) > 0, "x-kubespray.steps", inProfile)
	faults = append(faults, own.placeFilesIn(checkout))
	for _, name := range slices.Sorted(maps.Keys(own.Gate.Profiles)) {
		profile, key := own.Gate.Profiles[name], "x-kubespray.profiles."+name
		_, isProfile := l.profiles[name]
		_, isPart := l.parts[name]
		refuse(!profileName.MatchString(name), key, "a profile's name has only lower-case letters, digits and dashes")
		refuse(isProfile || isPart, key, "this name is built in: choose another, and include the built-in one to extend it")
		refuse(len(profile.Gate.Include) == 0 && !slices.ContainsFunc(profile.Steps, playsBook), key, "needs a step with a playbook, or x-kubespray.include")
		refuse(len(profile.Gate.Profiles) > 0, key, "a profile cannot hold further profiles")
		refuse(len(profile.Gate.When) > 0, key, "a profile has no when: x-kubespray.covers says which changes select it")
		faults = append(faults, profile.placeFilesIn(checkout))
		l.profiles[name] = profile
	}
	l.maintainers = own
	return errors.Join(faults...)
}

// placeFilesIn makes the layer's local paths absolute, so that a printed scenario runs from anywhere.
// They must stay in the checkout, or its base and its head would share them.
func (l *layer) placeFilesIn(dir string) error {
	in := &l.Internet
	paths := []*string{&l.Ansible.GroupVars, &l.Ansible.Inventory, &l.Ansible.Requirements, &in.Mirror}
	for i := range in.Files {
		paths = append(paths, &in.Files[i].Path)
	}
	for i := range in.Images {
		paths = append(paths, &in.Images[i].Path)
	}
	for i := range in.Packages {
		paths = append(paths, &in.Packages[i].Path)
	}
	for i := range in.Git {
		paths = append(paths, &in.Git[i].Path)
	}
	copies := [][]scenario.Copy{l.Ansible.Copy}
	for _, step := range slices.Concat(l.Steps, l.Gate.Probes) {
		copies = append(copies, step.Copy)
	}
	for _, files := range copies {
		for i := range files {
			paths = append(paths, &files[i].From)
		}
	}
	for _, path := range paths {
		if filepath.IsLocal(*path) {
			*path = filepath.Join(dir, *path)
		} else if *path != "" {
			return fmt.Errorf("%s: the path %q must be relative to the checkout, and inside it", MaintainerFile, *path)
		}
	}
	return nil
}
