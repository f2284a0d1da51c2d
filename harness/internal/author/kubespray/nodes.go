package kubespray

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/proxygate/proxygate/harness/scenario"
)

// today has the groups' names as profiles spell them.
var today = groupNames{controlPlane: "kube_control_plane", workers: "kube_node", etcd: "etcd", cluster: "k8s_cluster", reflectors: "calico_rr"}

// addNodes completes the profile's nodes, or makes those that --nodes asks for. A node that joins at a step which is not run is left out.
func (g *gate) addNodes(release debianRelease) {
	nodes := g.sc.Nodes
	if len(nodes) == 0 {
		nodes = countedNodes(g.Nodes)
	}
	g.sc.Nodes = nil
	for _, node := range nodes {
		if node.Joins != "" && indexOfStep(g.chosen, node.Joins) < 0 && (node.Joins == string(Scale) || indexOfStep(g.profile.Steps, node.Joins) >= 0) {
			continue
		}
		common := g.profile.Gate.EveryNode
		if cmp.Or(node.Image, common.Image) != "" {
			common.Packages = g.ownPackages // the shared ones are Debian's
		}
		common.Image = cmp.Or(common.Image, release.node())
		node = filled(node, common)
		node.Packages = unique(node.Packages)
		node.Groups = g.tree.groups.spell(node.Groups)
		node.SecondAddress = node.SecondAddress || g.SecondAddress
		if g.LoginProxy && node.LoginProxy == nil {
			node.LoginProxy = &scenario.LoginProxy{NoProxy: "localhost,127.0.0.1"}
		}
		g.sc.Nodes = append(g.sc.Nodes, node)
	}
}

// countedNodes gives cp1, its workers, and the worker that a Scale step brings in. A lone cp1 is a worker too.
func countedNodes(count int) []scenario.Node {
	nodes := []scenario.Node{{Name: "cp1", Groups: []string{today.controlPlane, today.etcd}}}
	if count == 1 {
		nodes[0].Groups = append(nodes[0].Groups, today.workers)
	}
	for i := 1; i <= count; i++ {
		nodes = append(nodes, scenario.Node{Name: fmt.Sprintf("w%d", i), Groups: []string{today.workers}})
	}
	nodes[count].Joins = string(Scale)
	return nodes
}

// spell gives a node's groups under the checkout's names, with the cluster's group where Kubespray's inventories imply it.
func (n groupNames) spell(groups []string) (spelt []string) {
	if slices.ContainsFunc(groups, func(group string) bool {
		return slices.Contains([]string{today.controlPlane, today.workers, today.reflectors}, group)
	}) {
		groups = append(slices.Clone(groups), today.cluster)
	}
	for _, group := range groups {
		if i := slices.Index(today.all(), group); i >= 0 {
			group = n.all()[i]
		}
		spelt = append(spelt, group)
	}
	return unique(spelt)
}
