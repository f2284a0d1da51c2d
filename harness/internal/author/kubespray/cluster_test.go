package kubespray

import (
	"encoding/json"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/project/git/gittest"
	"github.com/proxygate/proxygate/harness/scenario"
)

// clusterLayout is newLayout with a runc role and checksums for the given versions.
func clusterLayout(versions ...string) files {
	tree := newLayout()
	const defaults = "roles/kubespray_defaults/defaults/main/main.yml"
	tree[defaults] = strings.Replace(tree[defaults], "kube_version: 1.30.0", `kube_version: "{{ newest }}"`+"\nbin_dir: /opt/bin", 1)
	tree["roles/container-engine/runc/tasks/main.yml"] = `- copy: {dest: "{{ runc_bin_dir }}/runc"}`
	tree["roles/kubespray_defaults/vars/main/sums.yml"] = "kubelet_checksums: {amd64: {" + strings.Join(versions, ": x, ") + ": x}}"
	tree["playbooks/version.yml"] = "- {hosts: all, vars: {minimal_ansible_version: 2.19.0, maximal_ansible_version: 2.20.0}}"
	return tree
}

func assembled(t *testing.T, versions ...string) string {
	t.Helper()
	a := Assembly{
		Ansible:  "2.17.6",
		Origins:  []string{"crictl is a script."},
		Shared:   Pins{Versions: map[string]string{"runc_version": "1.3.6", "containerd_version": "2.1.9"}},
		Releases: map[string]Pins{},
	}
	for _, version := range versions {
		a.Releases[version] = Pins{Checksums: map[string]string{"kubelet_binary_checksum": "of-" + version}}
	}
	text, err := json.Marshal(a)
	if err != nil {
		t.Fatal(err)
	}
	return writeTree(t, files{AssemblyFile: string(text), AnsibleDir + "/ansible/release.py": ""})
}

func atCluster(mirror string, steps ...Step) Options {
	return Options{Depth: Cluster, Steps: steps, ClusterOptions: ClusterOptions{Mirror: mirror}}
}

func clusterStep(t *testing.T, sc *scenario.Scenario, name string) scenario.Step {
	t.Helper()
	i := slices.IndexFunc(sc.Steps, func(step scenario.Step) bool { return step.Name == name })
	if i < 0 {
		t.Fatalf("no step %s", name)
	}
	return sc.Steps[i]
}

func TestClusterChoosesVersions(t *testing.T) {
	all := []string{"1.35.1", "1.34.10", "1.34.3", "1.34.0", "1.33.4"}
	for name, c := range map[string]struct {
		supported             []string
		mirror                string
		vars                  scenario.Vars
		deploy, upgrade, note string
	}{
		"a recording takes the newest":     {all, t.TempDir(), nil, "1.34.10", "1.35.1", "1.34.10 is upgraded to 1.35.1."},
		"an assembly takes what it has":    {all, assembled(t, "1.33.4", "1.34.0", "1.34.3"), nil, "1.33.4", "1.34.3", "crictl is a script."},
		"the user's version is the target": {all, t.TempDir(), scenario.Vars{"kube_version": "1.34.0"}, "1.33.4", "1.34.0", "to 1.34.0."},
		"a patch upgrade is owned up to":   {all[:4], assembled(t, "1.33.4", "1.34.0", "1.34.3"), nil, "1.34.0", "1.34.3", "not the next minor"},
		"an old spelling is kept":          {[]string{"v1.30.3", "v1.29.4"}, t.TempDir(), nil, "v1.29.4", "v1.30.3", "to 1.30.3."},
	} {
		t.Run(name, func(t *testing.T) {
			o := atCluster(c.mirror)
			o.Vars = c.vars
			sc := generate(t, clusterLayout(c.supported...), o)
			for step, want := range map[string]string{"deploy": c.deploy, "upgrade": c.upgrade} {
				if got := clusterStep(t, sc, step); got.Vars["kube_version"] != want || len(got.Tags) > 0 {
					t.Errorf("%s: version %v and tags %v, want %s and all tasks", step, got.Vars["kube_version"], got.Tags, want)
				}
			}
			if notes := strings.Join(sc.Notes, "\n"); !strings.Contains(notes, c.note) {
				t.Errorf("the notes lack %q:\n%s", c.note, notes)
			}
		})
	}
}

func TestClusterOverridesChecksumsOnlyForAnAssembly(t *testing.T) {
	for _, c := range []struct {
		mirror, prefix        string
		sum, runc, containerd any
	}{
		{t.TempDir(), "", nil, nil, nil},
		{assembled(t, "1.33.4", "1.34.3"), "", "sha256:of-1.34.3", "1.3.6", "2.1.9"},
		{assembled(t, "1.33.4", "1.34.3"), "v", "of-1.34.3", "v1.3.6", "2.1.9"},
	} {
		vars := clusterStep(t, generate(t, clusterLayout(c.prefix+"1.33.4", c.prefix+"1.34.3"), atCluster(c.mirror)), "upgrade").Vars
		if vars["kubelet_binary_checksum"] != c.sum || vars["runc_version"] != c.runc || vars["containerd_version"] != c.containerd {
			t.Errorf("want %v, %v and %v in %v", c.sum, c.runc, c.containerd, vars)
		}
	}
}

func TestClusterGuardsEveryNodeAndWaitsForEach(t *testing.T) {
	sc := generate(t, clusterLayout("1.33.4", "1.34.3"), atCluster(t.TempDir(), Deploy, Upgrade, Scale, Reset))
	for _, node := range sc.Nodes {
		same(t, node.Name+"'s guard", node.PodGuard, &scenario.PodGuard{File: "/opt/bin/runc", Runc: guardedDir + "/runc"})
	}
	for _, name := range []string{"prepare", "prepare-w2"} {
		if want := "[10.77.0.13]=10.2.2.0/24"; !strings.Contains(clusterStep(t, sc, name).Run, want) {
			t.Errorf("%s lacks %s", name, want)
		}
	}
	for name, want := range map[string]string{"deploy": "nodes=2 version=v1.33.4", "upgrade": "nodes=2 version=v1.34.3", "scale": "nodes=3 version=v1.34.3"} {
		if dir := clusterStep(t, sc, name).Vars["runc_bin_dir"]; dir != guardedDir {
			t.Errorf("%s installs runc in %v", name, dir)
		}
		if !strings.Contains(clusterStep(t, sc, name+"-ready").Run, want) {
			t.Errorf("%s does not wait for %s", name, want)
		}
	}
	for _, step := range sc.Steps {
		if complaint, err := exec.Command("bash", "-n", "-c", step.Run).CombinedOutput(); err != nil {
			t.Errorf("%s: %s", step.Name, complaint)
		}
	}
}

func TestClusterDeploysWithAnOlderRevision(t *testing.T) {
	dir := writeTree(t, clusterLayout("1.33.4", "1.32.3"))
	gittest.Commit(t, dir, nil)
	newer := writeTree(t, clusterLayout("1.35.0", "1.34.3"))
	if out, err := exec.Command("cp", "-R", newer+"/roles", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	o := atCluster(t.TempDir())
	o.Path, o.From, o.Cache = dir, "HEAD", t.TempDir()
	sc, err := Scenario(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	deploy, upgrade := clusterStep(t, sc, "deploy"), clusterStep(t, sc, "upgrade")
	if !strings.HasPrefix(deploy.Playbook, o.Cache) || deploy.Vars["kube_version"] != "1.33.4" {
		t.Errorf("the deploy runs %s for %v", deploy.Playbook, deploy.Vars["kube_version"])
	}
	if upgrade.Project != dir || upgrade.Vars["kube_version"] != "1.34.3" || upgrade.Expect.Settings != "" {
		t.Errorf("the upgrade runs in %s for %v and expects %q", upgrade.Project, upgrade.Vars["kube_version"], upgrade.Expect.Settings)
	}
}

func TestClusterReplacesOnlyAnAnsibleThatIsTooNew(t *testing.T) {
	mirror := assembled(t, "1.33.4", "1.34.3")
	current, older := clusterLayout("1.33.4", "1.34.3"), clusterLayout("1.33.4", "1.34.3")
	older["playbooks/version.yml"] = newLayout()["playbooks/version.yml"]
	pinned := atCluster(mirror)
	pinned.Pinned = true
	for name, c := range map[string]struct {
		sc       *scenario.Scenario
		replaced bool
	}{
		"too new":  {generate(t, older, atCluster(mirror)), true},
		"accepted": {generate(t, current, atCluster(mirror)), false},
		"pinned":   {generate(t, older, pinned), false},
	} {
		notes := strings.Join(c.sc.Notes, "\n")
		told := strings.Contains(notes, "core 2.17.6") && !strings.Contains(notes, "core 2.19")
		if a := c.sc.Ansible; told != c.replaced || (len(a.Copy) == 1 && a.Env["PYTHONPATH"] == a.Copy[0].To) != c.replaced {
			t.Errorf("%s: copies %v, environment %v, notes:\n%s", name, a.Copy, a.Env, notes)
		}
	}
}

func TestClusterRefuses(t *testing.T) {
	set := func(name string, value any) func(*Options, files) {
		return func(o *Options, _ files) { o.Vars = scenario.Vars{name: value} }
	}
	for want, change := range map[string]func(*Options, files){
		"needs a mirror":                func(o *Options, _ files) { o.Mirror = "" },
		"there is no mirror at":         func(o *Options, _ files) { o.Mirror += "/absent" },
		"is damaged":                    func(o *Options, _ files) { o.Mirror = writeTree(t, files{AssemblyFile: "{"}) },
		"but the mirror holds [1.20.1]": func(o *Options, _ files) { o.Mirror = assembled(t, "1.20.1") },
		"--from needs --depth cluster":  func(o *Options, _ files) { o.Depth, o.From = Offline, "HEAD" },
		"--from needs the step upgrade": func(o *Options, _ files) { o.Steps, o.From = []Step{Deploy}, "HEAD" },
		"the first step is deploy":      func(o *Options, _ files) { o.Steps = []Step{Reset} },
		"--tags adds nothing":           func(o *Options, _ files) { o.Tags = []string{"etcd"} },
		"does not install runc in":      func(_ *Options, tree files) { delete(tree, "roles/container-engine/runc/tasks/main.yml") },
		"lists no Kubernetes version":   func(_ *Options, tree files) { maps.Copy(tree, clusterLayout("1.36.0-rc.1")) },
		"add --ansible pinned": func(o *Options, tree files) {
			o.Mirror, tree["playbooks/version.yml"] = t.TempDir(), newLayout()["playbooks/version.yml"]
		},
		"with container_manager docker": func(o *Options, _ files) {
			o.GroupVars = writeTree(t, files{"etcd.yml": "container_manager: docker", "k8s_cluster.yml": "container_manager: containerd"})
		},
		"is to call " + guardedDir: func(_ *Options, tree files) {
			tree["roles/containerd/defaults/main.yml"] = `containerd_runc_runtime: {options: {BinaryName: "{{ runc_bin_dir }}/runc"}}`
		},
		"with container_manager crio":   set("container_manager", "crio"),
		"with crun_enabled":             set("crun_enabled", "true"),
		"with your runc_bin_dir":        set("runc_bin_dir", "/usr/bin"),
		"kube_version is 1.99.0":        set("kube_version", "1.99.0"),
		"the assembled mirror has only": set("containerd_version", "2.0.0"),
		"a /24 for each of 2 nodes":     set("kube_pods_subnet", "10.2.0.0/24"),
	} {
		tree, o := clusterLayout("1.33.4", "1.34.3"), atCluster(assembled(t, "1.33.4", "1.34.3"))
		change(&o, tree)
		o.Path, o.Cache = writeTree(t, tree), t.TempDir()
		if _, err := Scenario(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func FuzzParseVersion(f *testing.F) {
	for _, seed := range []string{"1.33.4", "v1.18.8", "1.36.0-rc.1", "1.-1.2", "1.033.4", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if v, ok := ParseVersion(text); ok && (v.String() != strings.TrimPrefix(text, "v") || strings.Contains(text, "-")) {
			t.Errorf("%q is read as %s", text, v)
		}
	})
}
