package settings

import (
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
