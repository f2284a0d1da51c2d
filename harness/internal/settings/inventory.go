package settings

import (
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
)

// finishInventory adds the names of all that was read to the snapshot, so that the rules can tell a clean component from an absent one.
func (r *reader) finishInventory() {
	found := r.inventory
	for name, f := range r.files {
		if f != nil {
			found.Files = append(found.Files, name)
		}
	}
	for _, names := range []*[]string{&found.Files, &found.Units, &found.Searched} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	found.Processes, found.Containers = distinctActors(found.Processes), distinctActors(found.Containers)
	r.snapshot.Inventory = &found
}

// listServiceFiles records where a service would take a proxy from, so that a finding can lead to what wrote those files.
func (r *reader) listServiceFiles(name string, u *unit) {
	var files []string
	if strings.HasPrefix(u.commandPlace.File, "/etc/") {
		files = append(files, u.commandPlace.File)
	}
	for _, source := range u.environmentFiles {
		files = append(files, source.pattern)
	}
	for _, file := range files {
		r.inventory.ServiceFiles = append(r.inventory.ServiceFiles, evidence.ServiceFile{Unit: name, File: file, Modified: r.tree.Modified(file).UTC()})
	}
}

func distinctActors(actors []evidence.Actor) []evidence.Actor {
	for i := range actors {
		actors[i].PID = 0
	}
	slices.SortFunc(actors, func(a, b evidence.Actor) int {
		return slices.Compare([]string{a.Unit, a.Pod, a.Exe, a.Script}, []string{b.Unit, b.Pod, b.Exe, b.Script})
	})
	return slices.Compact(actors)
}
