package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/scenario"
)

// A lab reads the files that its own scenario names. Another policy may forbid files that the lab never opened,
// and then it proves nothing that no leak was found in them.

// alwaysRead lists the files that every release reads, as patterns of path.Match. A test holds it against the code that reads them.
// It cannot grow with that code, since it also speaks for the runs that earlier releases saved.
var alwaysRead = []string{
	"/etc/environment", "/etc/environment.d/*.conf", "/etc/default/*", "/etc/sysconfig/*", "/etc/profile.d/*.sh",
	"/etc/systemd/system/*.service", "/etc/systemd/system/*.service.d/*", "/etc/systemd/system.conf", "/etc/systemd/system.conf.d/*",
	"/etc/kubernetes/manifests/*", "/etc/kubelet.d/*", "/var/lib/rancher/k3s/agent/pod-manifests/*", "/var/lib/rancher/rke2/agent/pod-manifests/*",
	"/etc/apt/apt.conf", "/etc/apt/apt.conf.d/*", "/etc/dnf/dnf.conf", "/etc/yum.conf", "/etc/yum.repos.d/*.repo", "/etc/docker/daemon.json",
}

// wasSearched reports whether a lab read every file that a match.file pattern matches. watch is the
// scenario's, and searched lists the match.file patterns that the lab followed.
func wasSearched(pattern string, watch, searched []string) bool {
	if slices.ContainsFunc(searched, func(wider string) bool { return glob.Match(wider, pattern) }) {
		return true
	}
	if slices.ContainsFunc(alwaysRead, func(read string) bool { matched, _ := path.Match(read, pattern); return matched }) {
		return true
	}
	// A watched folder is read with all that is below it.
	for place := pattern; path.IsAbs(place) && place != "/"; place = path.Dir(place) {
		for _, watched := range watch {
			if matched, _ := path.Match(strings.TrimSuffix(watched, "/**"), place); matched || watched == pattern {
				return true
			}
		}
	}
	return false
}

func unsearchedGap(c scenario.Component) string {
	return fmt.Sprintf("the run has no record of reading %s, so a leak in the forbidden component %q cannot be ruled out: run the scenario again with this component",
		c.Match.File, c.Name)
}

// checkForbiddenFilesWereRead keeps a run from passing if a forbidden component's files were not read after some step.
func (j *judge) checkForbiddenFilesWereRead() {
	if !j.counts(rulebook.ProxyLeak) {
		return
	}
	for _, c := range j.Scenario.Components {
		if c.Proxy != scenario.Forbidden || c.Match.File == "" {
			continue
		}
		for _, s := range j.states {
			if s.Step == "" || s.Inventory == nil || c.Match.Node != "" && !glob.Match(c.Match.Node, s.Node) {
				continue
			}
			// A pattern that spans too many files is among the unread sources, and has a gap of its own.
			tried := slices.ContainsFunc(s.Unread, func(unread evidence.Unread) bool { return unread.File == c.Match.File })
			if !tried && !j.readAtTheEnd(s.Node, c.Match.File) && !wasSearched(c.Match.File, j.Scenario.Watch, s.Inventory.Searched) {
				j.unreached = include(j.unreached, unsearchedGap(c))
			}
		}
	}
}

// readAtTheEnd reports whether one file was read on a node after the last step. Before that, it may not have existed.
func (j *judge) readAtTheEnd(node, file string) bool {
	if len(j.steps) == 0 {
		return false
	}
	last := j.states[stepNode{j.steps[len(j.steps)-1].Name, node}]
	return last != nil && last.Inventory != nil && slices.Contains(last.Inventory.Files, file)
}

// unsearchedByOldRun lists the gaps that a policy opens in a run of the first release, which did not record what it read.
func unsearchedByOldRun(saved, policy *scenario.Scenario) (gaps []string) {
	var searched []string
	for _, c := range saved.Components {
		searched = append(searched, c.Match.File)
	}
	for _, c := range policy.Components {
		if c.Proxy == scenario.Forbidden && c.Match.File != "" && !wasSearched(c.Match.File, saved.Watch, searched) {
			gaps = include(gaps, unsearchedGap(c))
		}
	}
	return gaps
}
