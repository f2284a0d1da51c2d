package kubespray

import (
	"fmt"
	"testing"
)

func TestPinnedAnsibleGetsAPythonThatItSupports(t *testing.T) {
	for core, want := range map[coreVersion]int{9: 11, 12: 11, 14: 12, 15: 12, 18: 12, 19: 13, 20: 13} {
		same(t, fmt.Sprint("release for pinned core 2.", core), releaseForPinned(core).number, want)
	}
	sc := generate(t, newLayout(), Options{Pinned: true})
	same(t, "images", []string{sc.Ansible.Image, sc.Nodes[0].Image}, []string{"ansible-debian12", "debian12"})
}
