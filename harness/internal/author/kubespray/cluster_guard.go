package kubespray

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

// guardedDir is where Kubespray is told to install runc. Nothing looks for it there, so no pod starts without the guard.
const guardedDir = "/opt/proxygate/guarded"

func unguarded(cause, remedy string) error {
	return fmt.Errorf("the %s depth protects the host with a wrapper around runc, and so cannot %s: %s", Cluster, cause, remedy)
}

// podGuard puts the guard in runc's place. It refuses whatever would start pods some other way.
func (g *gate) podGuard(trees ...*checkout) (*scenario.PodGuard, error) {
	binDir, ok := g.variables().plain("bin_dir")
	if !ok || strings.ContainsAny(binDir, "'\n") {
		return nil, unguarded("tell where bin_dir is", "give it a plain value")
	}
	if name, ok := g.userVars.defines("runc_bin_dir", "containerd_runc_runtime", "containerd_additional_runtimes", "containerd_runtimes"); ok {
		return nil, unguarded("with your "+name, "leave it unset")
	}
	g.vars["runc_bin_dir"] = guardedDir
	for _, tree := range trees {
		tasks, _ := fs.ReadFile(tree.files, "roles/container-engine/runc/tasks/main.yml")
		if !strings.Contains(string(tasks), "{{ runc_bin_dir }}/runc") {
			return nil, unguarded(fmt.Sprintf("where Kubespray (%s) does not install runc in runc_bin_dir", tree.label), "use the default depth")
		}
		// One group's value must not hide another's.
		for _, group := range append(g.groups.narrower(), everyHost) {
			vars := tree.defaults.overriddenBy(g.sc.Ansible.Vars, g.groups[everyHost], g.groups[group], g.vars, g.Vars)
			if err := checkRuntime(vars, binDir+"/runc"); err != nil {
				return nil, err
			}
		}
	}
	return &scenario.PodGuard{File: binDir + "/runc", Runc: guardedDir + "/runc"}, nil
}

// checkRuntime refuses variables under which a pod is started by anything but the program at guard.
func checkRuntime(vars variables, guard string) error {
	if runtime := vars.text("container_manager"); runtime != "containerd" {
		return unguarded("with container_manager "+runtime, "add -e container_manager=containerd")
	}
	for _, name := range []string{"crun_enabled", "gvisor_enabled", "kata_containers_enabled", "youki_enabled"} {
		if vars.on(name) {
			return unguarded("with "+name, "turn it off")
		}
	}
	runtime, _ := vars["containerd_runc_runtime"].(map[string]any)
	options, _ := runtime["options"].(map[string]any)
	for name, value := range options {
		if program := vars.expand(fmt.Sprint(value)); strings.EqualFold(name, "BinaryName") && program != guard {
			return unguarded("where containerd is to call "+program, "set bin_dir with -e, or use the default depth")
		}
	}
	return nil
}
