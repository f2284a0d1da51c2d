package kubespray

import (
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"

	"github.com/proxygate/proxygate/harness/scenario"
)

// offlinePackages are real on the nodes: the runtime, and what Ansible's modules call.
var offlinePackages = []string{"containerd", "gnupg", "openssl", "python3-yaml"}

// extractedNames finds the variables that collect the API server's alternative names from the hosts' facts.
var extractedNames = regexp.MustCompile(`(?m)^ +(sans_\w+): .*map\('extract'`)

// offline sets the gate up to run the parts of a playbook that write settings,
// download and call kubeadm, with stand-ins for everything that they fetch.
func (g *gate) offline() error {
	maps.Copy(g.sc.Ansible.Vars, scenario.Vars{
		"container_manager":          "containerd",
		"download_keep_remote_cache": true,
		"etcd_deployment_type":       "host",
		"kube_network_plugin":        "cni",
		"kube_proxy_mode":            "iptables",
	})
	// The preinstall role, which is left out, would define these for the roles that run.
	g.sc.Ansible.Vars["kubelet_flexvolumes_plugins_dir"] = "/var/lib/kubelet/volumeplugins"
	if _, ok := g.tree.defaults.defines("host_architecture"); !ok {
		g.sc.Ansible.Vars["host_architecture"] = "{{ 'arm64' if ansible_architecture == 'aarch64' else 'amd64' }}"
	}
	if runtime := g.variables().text("container_manager"); runtime != "containerd" {
		return fmt.Errorf("the %s depth has no stand-in for container_manager %q: add -e container_manager=containerd", Offline, runtime)
	}
	maps.Copy(g.vars, scenario.Vars{
		// The lab gives the nodes their names and their DNS.
		"override_system_hostname": false,
		"resolvconf_mode":          "none",
		// Nothing in the lab gets better by waiting.
		"download_retries":    1,
		"pkg_install_retries": 1,
		"retry_stagger":       1,
		// No real secret is here, and a failed download should say why.
		"unsafe_show_logs": true,
	})
	// From core 2.19 these are undefined if one host lacks the fact. Nothing at this depth checks those names.
	if fittingRelease(g.tree.minimum).core >= newTemplating {
		tasks, _ := fs.ReadFile(g.tree.files, "roles/kubernetes/control-plane/tasks/kubeadm-setup.yml")
		for _, match := range extractedNames.FindAllSubmatch(tasks, -1) {
			g.vars[string(match[1])] = []any{}
		}
	}
	leftOut := []string{"etcd", "preinstall", "most of node", "the upgrade's bootstrap", "draining", "a second control plane", "network plugins other than Cilium", "add-ons other than cert-manager and Helm charts"}
	for _, name := range []string{"crun", "gvisor", "kata_containers", "youki"} {
		if g.variables().on(name + "_enabled") {
			g.vars[name+"_enabled"] = false
			leftOut = append(leftOut, name)
		}
	}
	if len(g.sc.Nodes) == 1 {
		leftOut = append(leftOut, "the plays for workers (--nodes 2 runs them)")
	}
	for i := range g.sc.Nodes {
		g.sc.Nodes[i].Packages = offlinePackages
	}

	mirror, host, err := g.aptRepository()
	if err != nil {
		return err
	}
	g.prepare.Run = fmt.Sprintf("mirror='%s' mirror_host='%s'\n%s", mirror, host, prepareScript)
	path, _, err := g.store("compiled", map[string]string{"": compileOnce})
	if err != nil {
		return err
	}
	g.prepare.Copy = append(g.prepare.Copy, scenario.Copy{From: path, To: "/usr/lib/python3/dist-packages/compiled.py"})
	g.note("To save time, Python on the nodes is patched to cache what it compiles from Ansible's modules.")
	if err := g.servePackages(mirror); err != nil {
		return err
	}
	if err := g.serveDownloads(); err != nil {
		return err
	}
	g.note("Left out: %s. No cluster comes up, and the upgrade is to the same version.", list(leftOut))
	refused, err := g.tree.refusedTags()
	if err != nil {
		return err
	}
	g.adjust = func(name Step, step *scenario.Step) error { return g.selectTags(name, step, refused) }
	return nil
}

// selectTags narrows a playbook to the roles that matter, by the tags that it gives them.
func (g *gate) selectTags(name Step, step *scenario.Step, refused []string) error {
	byRole, err := g.tree.roleTags(name.playbook())
	if err != nil {
		return err
	}
	// Each entry holds the names that one role has had.
	wanted := [][]string{{"container-engine"}, {"download"}}
	bootstrap, controlPlane := []string{"bootstrap_os", "bootstrap-os"}, []string{"kubernetes/control-plane", "kubernetes/master"}
	switch name {
	case Reset:
		// All of it runs, but the lab's network is not the node's to restart.
		step.SkipTags = append(step.SkipTags, "network")
		return nil
	case Deploy:
		wanted = append(wanted, bootstrap, controlPlane)
	case Upgrade:
		wanted = append(wanted, controlPlane)
	case Scale, ChangeProxy, UnsetProxy:
		wanted = append(wanted, bootstrap)
	}
	// Until 2020 the plays that gather facts and work out the proxy variables had no tag.
	tags := []string{"untagged", "facts", "kubelet"}
	for _, names := range wanted {
		before := len(tags)
		for _, role := range names {
			tags = append(tags, byRole[role]...)
		}
		if len(tags) == before {
			// Going on would skip the role, and the run would pass without having tested it.
			return fmt.Errorf("%w: its %s lists no tagged role %s, so the %s depth cannot select it", ErrUnfit, name.playbook(), names[0], Offline)
		}
	}
	if name == Scale || g.Nodes > 1 {
		tags = append(tags, byRole["kubernetes/kubeadm"]...)
	}
	vars := g.variables()
	for tag, on := range map[string]bool{
		"cilium":               vars.text("kube_network_plugin") == "cilium" || vars.on("cilium_deploy_additionally"),
		"custom_cni":           vars.text("kube_network_plugin") == "custom_cni",
		"cert-manager":         vars.on("cert_manager_enabled"),
		"helm":                 vars.on("helm_enabled"),
		"kubelet-csr-approver": vars.on("kubelet_csr_approver_enabled"),
	} {
		if on {
			tags = append(tags, tag)
		}
	}
	tags = append(tags, g.Tags...)
	slices.Sort(tags)
	step.Tags = slices.Compact(tags)
	// These tasks share a tag with a wanted role, so they have to be skipped by name.
	unwanted, err := g.tree.otherRuntimeTags()
	if err != nil {
		return err
	}
	for _, tag := range append([]string{"etcd", "preinstall", "resolvconf", "win_nodes"}, unwanted...) {
		if !slices.Contains(g.Tags, tag) && !slices.Contains(step.SkipTags, tag) {
			step.SkipTags = append(step.SkipTags, tag)
		}
	}
	g.avoidRefusedTags(name, step, byRole, refused)
	return nil
}

// avoidRefusedTags handles a wanted role whose tag Kubespray refuses in --tags. It then asks for no tags, and skips the other roles.
func (g *gate) avoidRefusedTags(name Step, step *scenario.Step, byRole map[string][]string, refused []string) {
	if !slices.ContainsFunc(step.Tags, func(tag string) bool { return slices.Contains(refused, tag) }) {
		return
	}
	others := slices.Concat(slices.Collect(maps.Values(byRole))...)
	slices.Sort(others)
	for _, tag := range slices.Compact(others) {
		if tag != "always" && !slices.Contains(slices.Concat(step.Tags, step.SkipTags, refused), tag) {
			step.SkipTags = append(step.SkipTags, tag)
		}
	}
	step.Tags = nil
	g.note("This Kubespray refuses a tag that its %s uses, so there the other roles are skipped whole, the kubelet's included.", name.playbook())
}
