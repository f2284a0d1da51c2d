package kubespray

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
)

// coreVersion is the minor version of an ansible-core 2.
type coreVersion int

func parseCoreVersion(value string) (coreVersion, bool) {
	var minor coreVersion
	_, err := fmt.Sscanf(value, "2.%d", &minor)
	return minor, err == nil
}

// debianRelease is a pair of built-in images. A node of the controller's own
// release has a Python that its Ansible can use.
type debianRelease struct {
	number int
	core   coreVersion
}

var debianReleases = []debianRelease{{11, 10}, {12, 14}, {13, 19}}

func (r debianRelease) node() string       { return fmt.Sprintf("debian%d", r.number) }
func (r debianRelease) controller() string { return "ansible-" + r.node() }

// fittingRelease is the oldest whose Ansible is new enough. Playbooks survive a newer
// Ansible far better than an older one, which lacks their modules and filters.
func fittingRelease(minimum coreVersion) debianRelease {
	for _, release := range debianReleases {
		if release.core >= minimum {
			return release
		}
	}
	return debianReleases[len(debianReleases)-1]
}

// releaseForPinned is the release whose Python the checkout's own Ansible supports, on the controller and on nodes.
// Core 2.14 is the first that runs on Debian 12's Python 3.11. Up to 2.17 none runs on Debian 13's Python 3.13,
// for which the libraries that Kubespray pins have no wheels either.
func releaseForPinned(core coreVersion) debianRelease {
	fitting := debianReleases[0]
	for _, release := range debianReleases {
		if release.core <= core {
			fitting = release
		}
	}
	return fitting
}

// chooseController sets the controller's image and returns the release for the nodes.
func (g *gate) chooseController() (debianRelease, error) {
	release := fittingRelease(g.tree.minimum)
	if g.Pinned && g.ControllerImage == "" {
		release = releaseForPinned(g.tree.minimum)
	}
	ansible := &g.sc.Ansible
	if !g.Pinned {
		g.ControllerImage = cmp.Or(g.ControllerImage, ansible.Image)
	}
	ansible.Image = release.controller()
	switch {
	case g.ControllerImage != "":
		ansible.Image = g.ControllerImage
	case g.Pinned:
		if !g.tree.has("requirements.txt") {
			return release, errors.New("the checkout has no requirements.txt to pin Ansible by")
		}
		ansible.Requirements = filepath.Join(g.tree.dir, "requirements.txt")
	default:
		skipped := ""
		if g.rejectsAnsible() {
			skipped = ", so its version check is skipped"
		}
		g.ansibleNote = len(g.sc.Notes)
		g.note("Ansible is Debian %d's (core 2.%d), not the one that the checkout pins%s. --ansible pinned or --controller-image gives another.",
			release.number, release.core, skipped)
	}
	// From 2.19 a condition that is no boolean is an error, and Kubespray has such conditions.
	fill(&ansible.Env, map[string]string{"ANSIBLE_ALLOW_BROKEN_CONDITIONALS": "true"})
	return release, nil
}

// rejectsAnsible reports whether the checkout's version check would stop Debian's Ansible.
func (g *gate) rejectsAnsible() bool {
	if g.Pinned || g.ControllerImage != "" {
		return false
	}
	core := fittingRelease(g.tree.minimum).core
	return core < g.tree.minimum || g.tree.limit != 0 && core >= g.tree.limit
}
