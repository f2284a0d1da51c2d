package kubespray

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/scenario"
)

type files = map[string]string

// newLayout is a checkout shaped like today's: imported playbooks, underscores, a downloaded runtime.
func newLayout() files {
	const plays = `
- import_playbook: version.yml
- hosts: k8s_cluster:etcd
  roles:
    - kubespray_defaults
    - {role: bootstrap_os, tags: boot}
    - {role: container-engine, tags: engine}
    - {role: download, tags: [fetch]}
    - {role: kubernetes/kubeadm, tags: join}
- hosts: [kube_control_plane]
  roles: [{role: kubernetes/control-plane, tags: %s}]
`
	return files{
		"cluster.yml":           "- ansible.builtin.import_playbook: playbooks/install.yml",
		"upgrade-cluster.yml":   "- import_playbook: playbooks/upgrade.yml",
		"scale.yml":             "- import_playbook: playbooks/install.yml",
		"reset.yml":             "- hosts: all",
		"requirements.txt":      "ansible==11.0.0",
		"playbooks/install.yml": fmt.Sprintf(plays, "plane"),
		"playbooks/upgrade.yml": fmt.Sprintf(plays, "old-plane"),
		"playbooks/version.yml": "- {hosts: all, vars: {minimal_ansible_version: 2.17.3, maximal_ansible_version: 2.18.0}}",
		"roles/kubespray_defaults/defaults/main/main.yml": `
cluster_name: cluster.local
dns_domain: "{{ cluster_name }}"
kube_service_addresses: 10.1.0.0/18
kube_pods_subnet: 10.2.0.0/18
kube_image_repo: images.example.test
kube_version: 1.30.0
site_url: https://dl.example.test
kubeadm_url: "{{ site_url }}/v{{ kube_version }}/{{ os | lower }}/kubeadm"
downloads:
  kubeadm: {url: "{{ kubeadm_url }}", checksum: real, dest: /tmp/kubeadm, groups: [k8s_cluster]}
  containerd: {url: "{{ site_url }}/containerd.tar.gz", checksum: real}
  coredns: {container: true}
`,
		"roles/download/tasks/file.yml": `
- block:
    - name: Fetch {{ what }}
      get_url: {url: x}
    - name: Try the mirrors
      uri: {url: x}
    - name: Run a tool
      command: tool
      environment: "{{ proxy_env }}"
`,
		"roles/health/tasks/main.yml":         "- name: Check health\n  uri: {url: x}",
		"roles/system_packages/vars/main.yml": "pkgs: {socat: [], unzip: []}",
	}
}

// oldLayout is shaped like 2020's: dashes, bare digests, the runtime from a package repository.
func oldLayout() files {
	const plays = `
- {hosts: localhost, vars: {minimal_ansible_version: 2.8.0}}
- hosts: k8s-cluster:etcd
  roles:
    - {role: bootstrap-os, tags: bootstrap-os}
    - {role: container-engine, tags: container-engine}
    - {role: download, tags: download}
- hosts: kube-master[0]
  roles: [{role: kubernetes/master, tags: master}]
`
	return files{
		"cluster.yml":         plays,
		"upgrade-cluster.yml": plays,
		"roles/container-engine/meta/main.yml": `
dependencies:
  - {role: container-engine/validate-container-engine, tags: [container-engine, validate-container-engine]}
  - {role: container-engine/containerd, tags: [container-engine, containerd]}
  - {role: container-engine/docker, tags: [container-engine, docker]}
`,
		"roles/download/defaults/main.yml": `
downloads: {kubeadm: {url: "https://old.example.test/kubeadm", sha256: real}}
common_required_pkgs: [curl, "{{ a_template }}"]
containerd_debian_repo_base_url: https://debs.example.test/debian
containerd_debian_repo_gpgkey: https://debs.example.test/gpg
`,
	}
}

func writeTree(t *testing.T, tree files) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range tree {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func generate(t *testing.T, tree files, o Options) *scenario.Scenario {
	t.Helper()
	o.Path, o.Cache = writeTree(t, tree), t.TempDir()
	sc, err := Scenario(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	// What --print-scenario prints must load again.
	text, err := sc.YAML()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := scenario.Parse(text, "printed.yaml"); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return sc
}

func stepNamed(t *testing.T, sc *scenario.Scenario, name string) scenario.Step {
	t.Helper()
	i := slices.IndexFunc(sc.Steps, func(s scenario.Step) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("no step %s", name)
	}
	return sc.Steps[i]
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

func pluck[T any](items []T, field func(T) string) []string {
	var all []string
	for _, item := range items {
		all = append(all, field(item))
	}
	return all
}

func stepNames(sc *scenario.Scenario) []string {
	return pluck(sc.Steps, func(s scenario.Step) string { return s.Name })
}

func packageNames(sc *scenario.Scenario) []string {
	return pluck(sc.Internet.Packages, func(p scenario.Package) string { return p.Name })
}

// servedAt names the stand-ins at a URL, or gives "a file".
func servedAt(sc *scenario.Scenario, url string) (names []string) {
	if slices.ContainsFunc(sc.Internet.Files, func(f scenario.File) bool { return f.URL == url }) {
		return []string{"a file"}
	}
	for _, s := range sc.Internet.StandIns {
		if slices.Contains(s.URL, url) {
			names = append(names, s.Name)
		}
	}
	return names
}

func TestLearnsANewLayout(t *testing.T) {
	sc := generate(t, newLayout(), Options{})
	same(t, "images", []string{sc.Ansible.Image, sc.Nodes[0].Image}, []string{"ansible-debian13", "debian13"})
	same(t, "groups", sc.Nodes[0].Groups, []string{"kube_control_plane", "etcd", "kube_node", "k8s_cluster"})
	same(t, "steps", stepNames(sc), []string{
		"prepare", "deploy", "deploy-pull-outside", "deploy-pull-intranet", "deploy-apt", "upgrade", "upgrade-pull-outside", "upgrade-pull-intranet",
	})
	same(t, "deploy's tags", stepNamed(t, sc, "deploy").Tags, []string{"boot", "engine", "facts", "fetch", "kubelet", "plane", "untagged"})
	same(t, "upgrade's tags", stepNamed(t, sc, "upgrade").Tags, []string{"engine", "facts", "fetch", "kubelet", "old-plane", "untagged"})
	same(t, "skipped tags", stepNamed(t, sc, "deploy").SkipTags, []string{"check", "etcd", "preinstall", "resolvconf", "win_nodes", "validate-container-engine"})
	same(t, "internal", sc.Internal, []string{"intranet.test", "10.1.0.0/18", "10.2.0.0/18", "svc", "svc.cluster.local"})
	same(t, "packages", packageNames(sc), []string{"ipset", "ipvsadm", "socat", "unzip"})

	downloads, _ := sc.Ansible.Vars["downloads"].(map[string]any)
	same(t, "downloads", slices.Sorted(maps.Keys(downloads)), []string{"containerd", "coredns", "kubeadm"})
	same(t, "kubeadm's entry", downloads["kubeadm"], map[string]any{"url": "{{ kubeadm_url }}", "dest": "/tmp/kubeadm", "checksum": "",
		"groups": "{{ [] if 'kube_control_plane' in group_names else ['k8s_cluster'] }}"})
	same(t, "containerd's archive", servedAt(sc, "https://dl.example.test/containerd.tar.gz"), []string{"containerd", "ctr"})

	// A task is a downloader by its module, never by having been given the proxy.
	tasks := slices.DeleteFunc(pluck(sc.Components, func(c scenario.Component) string { return c.Match.Task }), func(s string) bool { return s == "" })
	same(t, "download tasks", tasks, []string{"Fetch *", "Try the mirrors"})
}

func TestLearnsAnOldLayout(t *testing.T) {
	sc := generate(t, oldLayout(), Options{})
	same(t, "images", []string{sc.Ansible.Image, sc.Nodes[0].Image}, []string{"ansible-debian11", "debian11"})
	same(t, "groups", sc.Ansible.Groups, []string{"kube-master", "kube-node", "etcd", "k8s-cluster", "calico-rr"})
	same(t, "skipped tags", stepNamed(t, sc, "deploy").SkipTags, []string{"etcd", "preinstall", "resolvconf", "win_nodes", "docker"})
	same(t, "packages", packageNames(sc), []string{"containerd.io", "curl", "ipset", "ipvsadm"})
	same(t, "checksum", variables(sc.Ansible.Vars).lookUp("downloads.kubeadm.sha256"), "")
	same(t, "the repository's key", servedAt(sc, "https://debs.example.test/gpg"), []string{"a file"})
}

func TestNamesFromFactsAreEmptyUnderNewTemplating(t *testing.T) {
	layout := newLayout()
	layout["roles/kubernetes/control-plane/tasks/kubeadm-setup.yml"] = `
- set_fact: {apiserver_sans: "{{ sans_base + sans_v6 }}"}
  vars:
    sans_base: [localhost]
    sans_v6: "{{ groups.all | map('extract', hostvars, ['ansible_default_ipv6', 'address']) | select('defined') }}"
`
	vars := stepNamed(t, generate(t, layout, Options{}), "deploy").Vars
	same(t, "names", []any{vars["sans_v6"], vars["sans_base"]}, []any{[]any{}, nil})
}

func TestARefusedTagIsNeverNamed(t *testing.T) {
	layout := newLayout()
	layout["roles/validate/tasks/main.yml"] = "- assert: {that: [\"('old-plane' not in ansible_run_tags)\"]}"
	sc := generate(t, layout, Options{})
	deploy, upgrade := stepNamed(t, sc, "deploy"), stepNamed(t, sc, "upgrade")
	same(t, "deploy selects", slices.Contains(deploy.Tags, "plane"), true)
	same(t, "upgrade's tags", upgrade.Tags, []string(nil))
	same(t, "upgrade skips besides", upgrade.SkipTags[len(deploy.SkipTags):], []string{"boot", "join"})
}

func TestFittingRelease(t *testing.T) {
	for minimum, want := range map[coreVersion]int{0: 11, 9: 11, 10: 11, 11: 12, 14: 12, 17: 13, 25: 13} {
		same(t, fmt.Sprint("release for core 2.", minimum), fittingRelease(minimum).number, want)
	}
}

func TestOwnAnsibleKeepsTheVersionCheck(t *testing.T) {
	pinned := generate(t, newLayout(), Options{Pinned: true})
	same(t, "requirements", filepath.Base(pinned.Ansible.Requirements), "requirements.txt")
	own := generate(t, newLayout(), Options{ControllerImage: "example.test/ansible:1"})
	same(t, "image", own.Ansible.Image, "example.test/ansible:1")
	for _, sc := range []*scenario.Scenario{pinned, own} {
		same(t, "version check skipped", slices.Contains(stepNamed(t, sc, "deploy").SkipTags, "check"), false)
	}
}

func TestSiteVariables(t *testing.T) {
	sc := generate(t, newLayout(), Options{
		Vars: scenario.Vars{"site_url": "https://mirror.example.test/k8s", "kube_network_plugin": "cilium", "retry_stagger": "9"},
		GroupVars: writeTree(t, files{
			"all/all.yml": "https_proxy: http://real.example.test:8080\nadditional_no_proxy: corp.test\ncluster_name: a.test\n" +
				"loadbalancer_apiserver: {address: 10.9.9.9}\napiserver_loadbalancer_domain_name: lb.test",
			"k8s_cluster.yml": "cluster_name: b.test",
			"README.md":       "not: [yaml",
		}),
	})
	same(t, "served at the mirror", len(servedAt(sc, "https://mirror.example.test/k8s/v*/*/kubeadm")), 1)
	same(t, "internal", sc.Internal, []string{"lb.test", "10.9.9.9", "10.1.0.0/18", "10.2.0.0/18", "svc", "svc.b.test", "corp.test"})
	same(t, "intranet probe", slices.Contains(stepNames(sc), "deploy-pull-intranet"), false)
	deploy := stepNamed(t, sc, "deploy")
	same(t, "variables", []any{deploy.Vars["http_proxy"], deploy.Vars["https_proxy"], deploy.Vars["retry_stagger"]}, []any{nil, "{{ lab_proxy_url }}", "9"})
	same(t, "Cilium selected", slices.Contains(deploy.Tags, "cilium"), true)
}

func TestTheSitesExceptionsAreInternal(t *testing.T) {
	for _, c := range []struct {
		vars scenario.Vars
		want []string
	}{
		{scenario.Vars{"additional_no_proxy": "a.test, .b.test,*.c.test,10.0.0.0/8,fd00::1,,svc"}, []string{"a.test", ".b.test", ".c.test", "10.0.0.0/8", "fd00::1"}},
		{scenario.Vars{"additional_no_proxy_list": []any{"{{ corp }}", "x.{{ a | b }}", "{{ a | b }}.test"}, "corp": "corp.test"}, []string{"corp.test"}},
		{scenario.Vars{"no_proxy": "localhost,127.0.0.1,a.test", "additional_no_proxy": "ignored.test"}, []string{"a.test"}},
		{scenario.Vars{"no_proxy": "*,a.test:5000,10.*,10.1,http://a.test,a b"}, []string{}},
	} {
		sc := generate(t, newLayout(), Options{Vars: c.vars})
		same(t, fmt.Sprint(c.vars), sc.Internal[4:], c.want)
		required := slices.ContainsFunc(sc.Components, func(c scenario.Component) bool { return c.Name == "downloads" && c.Proxy == scenario.Required })
		same(t, "downloads must use the proxy", required, len(c.want) == 0)
	}
}

func TestIPv4IsOffInEverySpelling(t *testing.T) {
	for spelling, off := range map[string]bool{"false": true, "no": true, "Off": true, "yes": false} {
		sc := generate(t, newLayout(), Options{GroupVars: writeTree(t, files{"all.yml": "ipv4_stack: " + spelling})})
		same(t, spelling, slices.Contains(sc.Internal, "10.1.0.0/18"), !off)
	}
}

func TestPackagesThatSkipTheProxyComeFromTheIntranet(t *testing.T) {
	for skip, host := range map[bool]string{true: "apt.intranet.test", false: "packages.example.test"} {
		sc := generate(t, newLayout(), Options{Vars: scenario.Vars{"skip_http_proxy_on_os_packages": skip}})
		same(t, "repository", sc.Internet.Packages[0].Repository, "http://"+host+"/debian")
	}
}

func TestTheProxyIsInTheInventoryWhereAPlayCanOverwriteIt(t *testing.T) {
	const first, second = "{{ lab_proxy_url }}", "{{ lab_second_proxy_url }}"
	sc := generate(t, newLayout(), Options{Steps: []Step{Deploy, ChangeProxy}})
	same(t, "inventory, deploy and change", []any{
		sc.Ansible.Vars["https_proxy"], stepNamed(t, sc, "deploy").Vars["https_proxy"], stepNamed(t, sc, "change-proxy").Vars["https_proxy"],
	}, []any{first, nil, second})
	sc = generate(t, newLayout(), Options{Steps: []Step{Deploy, UnsetProxy}})
	same(t, "before an unset", []any{sc.Ansible.Vars["https_proxy"], stepNamed(t, sc, "deploy").Vars["https_proxy"]}, []any{nil, first})
}

func TestVariablesThatNameTheLabsProxyDecideWhoGetsIt(t *testing.T) {
	sc := generate(t, newLayout(), Options{GroupVars: writeTree(t, files{"kube_node.yml": `https_proxy: "{{ lab_proxy_url }}"`})})
	same(t, "https_proxy", []any{stepNamed(t, sc, "deploy").Vars["https_proxy"], sc.Ansible.Vars["https_proxy"]}, []any{nil, nil})
}

func TestFurtherSteps(t *testing.T) {
	sc := generate(t, newLayout(), Options{Nodes: 2, Steps: []Step{Deploy, ChangeProxy, Scale, UnsetProxy, Reset}})
	same(t, "nodes", pluck(sc.Nodes, func(n scenario.Node) string { return fmt.Sprint(n.Name, n.Groups, n.Joins) }), []string{
		"cp1[kube_control_plane etcd k8s_cluster]", "w1[kube_node k8s_cluster]", "w2[kube_node k8s_cluster]prepare-w2",
	})
	same(t, "workers join", slices.Contains(stepNamed(t, sc, "deploy").Tags, "join"), true)
	scale, unset, reset := stepNamed(t, sc, "scale"), stepNamed(t, sc, "unset-proxy"), stepNamed(t, sc, "reset")
	same(t, "scale", []any{scale.Vars["http_proxy"], scale.Expect.Restarts}, []any{"{{ lab_second_proxy_url }}", scenario.NoRestarts})
	same(t, "unset", []any{unset.Vars["http_proxy"], unset.Proxy, unset.Expect.Settings}, []any{nil, scenario.NoProxy, scenario.Absent})
	same(t, "reset", []any{reset.Vars["reset_confirmation"], len(reset.Tags)}, []any{"yes", 0})
}

func TestOwnTags(t *testing.T) {
	deploy := stepNamed(t, generate(t, newLayout(), Options{Tags: []string{"etcd"}, SkipTags: []string{"plane"}}), "deploy")
	same(t, "etcd selected", slices.Contains(deploy.Tags, "etcd"), true)
	same(t, "skipped tags", deploy.SkipTags, []string{"check", "preinstall", "resolvconf", "win_nodes", "validate-container-engine", "plane"})
}

func TestUntilEndsTheRunAndRequiresNothing(t *testing.T) {
	required := func(sc *scenario.Scenario) bool {
		return slices.ContainsFunc(sc.Components, func(c scenario.Component) bool { return c.Proxy == scenario.Required })
	}
	short := generate(t, newLayout(), Options{Steps: []Step{Deploy}, Until: "Fetch *"})
	same(t, "short run", []any{stepNames(short), short.Steps[1].Until.Task, required(short)}, []any{[]string{"prepare", "deploy"}, "Fetch *", false})
	long := generate(t, newLayout(), Options{Until: "Fetch *"})
	same(t, "after a whole deploy", []any{long.Steps[1].Until.Task, long.Steps[len(long.Steps)-1].Until.Task, required(long)}, []any{"", "Fetch *", true})
}

func TestRefusals(t *testing.T) {
	const defaults = "roles/kubespray_defaults/defaults/main/main.yml"
	for _, c := range []struct {
		want    string
		options Options
		edit    files
		remove  string
		unfit   bool
	}{
		{want: "is not Kubespray: it has no cluster.yml", remove: "cluster.yml"},
		{want: "needs scale.yml", remove: "scale.yml", options: Options{Steps: []Step{Deploy, Scale}}},
		{want: "no requirements.txt", remove: "requirements.txt", options: Options{Pinned: true}},
		{want: "imports itself", edit: files{"playbooks/version.yml": "- import_playbook: install.yml"}},
		{want: defaults, edit: files{defaults: "a: [b"}},
		{want: "no downloads.kubeadm.url", unfit: true, edit: files{defaults: "a: b"}},
		{want: "lists no tagged role container-engine", unfit: true, edit: files{"playbooks/upgrade.yml": "- hosts: all"}},
		{want: "cannot tell the host", options: Options{Vars: scenario.Vars{"site_url": "https://{{ a | b }}"}}},
		{want: "no stand-in for container_manager", options: Options{Vars: scenario.Vars{"container_manager": "rkt"}}},
		{want: "cannot be used while your own variables", options: Options{Steps: []Step{Deploy, UnsetProxy}, Vars: scenario.Vars{"http_proxy": "x"}}},
		{want: `unknown step "deplyo"`, options: Options{Steps: []Step{"deplyo"}}},
		{want: "needs deploy before it", options: Options{Steps: []Step{Upgrade}}},
		{want: "given twice", options: Options{Steps: []Step{Deploy, Deploy}}},
		{want: "no step can follow reset", options: Options{Steps: []Step{Reset, Deploy}}},
		{want: "number of nodes", options: Options{Nodes: -1}},
		{want: `unknown depth "deep"`, options: Options{Depth: "deep"}},
		{want: "either the pinned", options: Options{Pinned: true, ControllerImage: "x"}},
		{want: "not an http or https URL", options: Options{AptMirror: "http://a/'; b"}},
		{want: "give --apt-mirror", options: Options{Vars: scenario.Vars{"skip_http_proxy_on_os_packages": true, "no_proxy": "10.0.0.0/8"}}},
		{want: "https_proxy for kube_node only", options: Options{GroupVars: writeTree(t, files{"kube_node/proxy.yml": "https_proxy: http://real.test"})}},
		{want: "group_vars", options: Options{GroupVars: "missing"}},
		{want: "cannot read revision v1", options: Options{Rev: "v1"}},
	} {
		t.Run(c.want, func(t *testing.T) {
			tree := newLayout()
			maps.Copy(tree, c.edit)
			delete(tree, c.remove)
			c.options.Path, c.options.Cache = writeTree(t, tree), t.TempDir()
			if _, err := Scenario(t.Context(), c.options); err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrUnfit) != c.unfit {
				t.Errorf("got %v", err)
			}
		})
	}
}
