package settings

import (
	"io/fs"
	"path"
	"slices"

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

func distinctActors(actors []evidence.Actor) []evidence.Actor {
	for i := range actors {
		actors[i].PID = 0
	}
	slices.SortFunc(actors, func(a, b evidence.Actor) int {
		return slices.Compare([]string{a.Unit, a.Pod, a.Exe, a.Script}, []string{b.Unit, b.Pod, b.Exe, b.Script})
	})
	return slices.Compact(actors)
}

// sweep visits everything but folders under top, and reports whether the limit on entries allowed that. It goes
// level by level, because configuration lies near the top and caches lie deep. It enters no link to a folder.
func sweep(top string, limit int, skip []string, list func(dir string) []fs.DirEntry, visit func(name string, entry fs.DirEntry)) bool {
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		for _, entry := range list(queue[0]) {
			if limit--; limit < 0 {
				return false
			}
			if name := path.Join(queue[0], entry.Name()); !entry.IsDir() {
				visit(name, entry)
			} else if !slices.Contains(skip, name) {
				queue = append(queue, name)
			}
		}
	}
	return true
}
