package kubespray

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/scenario"
)

const defaultsFile = "roles/kubespray_defaults/defaults/main/main.yml"

func withMaintainers(text string) files {
	tree := newLayout()
	tree[MaintainerFile] = text
	return tree
}

// ownProfile is a maintainer's file that defines the profile "own".
func ownProfile(text string) files {
	return withMaintainers("x-kubespray:\n  profiles:\n    own:" + strings.ReplaceAll(text, "\n", "\n      "))
}

func component(t *testing.T, sc *scenario.Scenario, name string) scenario.Component {
	t.Helper()
	i := slices.IndexFunc(sc.Components, func(c scenario.Component) bool { return c.Name == name })
	if i < 0 {
		t.Fatalf("no component %s", name)
	}
	return sc.Components[i]
}

func standIn(t *testing.T, sc *scenario.Scenario, name string) scenario.StandIn {
	t.Helper()
	i := slices.IndexFunc(sc.Internet.StandIns, func(s scenario.StandIn) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("no stand-in %s", name)
	}
	return sc.Internet.StandIns[i]
}

// The checkouts of these tests lack the roles of most profiles, so this checks only what their files say.
func TestBuiltInProfilesAreComplete(t *testing.T) {
	all, err := readLibrary(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, profile := range all.profiles {
		layers, err := all.stackOf(name, func(condition) bool { return true })
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
		g := &gate{Options: Options{Profile: name}}
		g.profile, _ = layers.merged()
		if err := g.chooseSteps(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if !profileName.MatchString(name) || profile.Description == "" || len(profile.Gate.Covers)+len(profile.Gate.Variables) == 0 {
			t.Errorf("%s needs a plain name, a description, and covers or variables", name)
		}
	}
}

func TestProfilesListsTheMaintainersToo(t *testing.T) {
	tree := ownProfile("\ndescription: Ours.\nx-kubespray: {include: quick, covers: roles/ours/*, variables: our_*, seconds: 9}")
	all, err := Profiles(t.Context(), Options{Path: writeTree(t, tree), Cache: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	same(t, "the first", all[0].Name, Quick)
	same(t, "the maintainer's", slices.DeleteFunc(all, func(p Profile) bool { return !p.Own }), []Profile{
		{Name: "own", Description: "Ours.", Covers: []string{"roles/ours/*"}, Variables: []string{"our_*"}, Seconds: 9, Own: true},
	})
}

func TestTheMaintainersFileAddsToEveryProfile(t *testing.T) {
	const text = `
ansible: {vars: {kube_proxy_mode: ipvs}}
components: [{name: agent, match: {unit: agent.service}, proxy: forbidden}]
internal: ["{{ dns_domain }}", "{{ undefined }}"]
steps: [{name: prepare, run: touch /ours}]
internet:
  files: [{url: "{{ site_url }}/notes", path: cluster.yml}, {url: "{{ undefined }}/notes"}]
  stand_ins:
    - {name: kubeadm, answers: [{args: ours, print: yes}]}
    - {name: gone, url: "{{ downloads.gone.url }}"}
`
	sc := generate(t, withMaintainers(text), Options{})
	same(t, "variables", []any{sc.Ansible.Vars["kube_proxy_mode"], sc.Ansible.Vars["kube_network_plugin"]}, []any{"ipvs", "cni"})
	same(t, "the report says so", strings.Contains(strings.Join(sc.Notes, " "), MaintainerFile), true)
	same(t, "the first component", sc.Components[0].Name, "agent")
	same(t, "internal", sc.Internal[:2], []string{"cluster.local", intranet})
	same(t, "preparation", []any{stepNames(sc)[1], strings.HasSuffix(sc.Steps[0].Run, "\ntouch /ours")}, []any{"deploy", true})
	same(t, "file", sc.Internet.Files[0], scenario.File{URL: "https://dl.example.test/notes", Path: filepath.Join(sc.Steps[1].Project, "cluster.yml")})
	kubeadm := standIn(t, sc, "kubeadm")
	same(t, "kubeadm", []any{kubeadm.Answers[0].Print, len(kubeadm.Answers) > 1, kubeadm.URL}, []any{"yes", true, []string{"https://dl.example.test/v*/*/kubeadm"}})
	same(t, "dropped", slices.ContainsFunc(sc.Internet.StandIns, func(s scenario.StandIn) bool { return s.Name == "gone" }), false)

	saved := generate(t, withMaintainers("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), Options{})
	same(t, "with a BOM and CRLF", []any{saved.Components, saved.Steps[0]}, []any{sc.Components, sc.Steps[0]})
}

func TestAProfilesNodesStepsAndProbes(t *testing.T) {
	tree := ownProfile(`
nodes:
  - {name: cp1, groups: [kube_control_plane]}
  - {name: etcd1, groups: [etcd], image: debian12}
  - {name: w1, groups: [kube_node], joins: grow}
proxy: {intercept: true, deny: [a.test]}
steps:
  - {name: deploy, playbook: cluster.yml, vars: {retry_stagger: 5, a: step}}
  - {name: look, node: cp1, run: "true"}
  - {name: grow, playbook: scale.yml, proxy: second}
x-kubespray:
  every_node: {packages: [jq]}
  absent: [package-manager]
  steps:
    deploy: {roles: [download], probes: [pull-outside]}
    grow: {probes: [apt]}`)
	sc := generate(t, tree, Options{Profile: "own", Vars: scenario.Vars{"a": "user"}, Proxy: scenario.Proxy{Deny: []string{"b.test"}}, LoginProxy: true})
	same(t, "name", sc.Name, "kubespray-own")
	same(t, "steps", pluck(sc.Steps, func(s scenario.Step) string { return s.Name + "@" + s.Node }), []string{
		"prepare@", "deploy@", "deploy-pull-outside@cp1", "look@cp1", "prepare-w1@w1", "grow@", "grow-apt-cp1@cp1", "grow-apt-w1@w1",
	})
	same(t, "nodes", pluck(sc.Nodes, func(n scenario.Node) string {
		return fmt.Sprint(n.Groups, n.Image, n.Packages[0], len(n.Packages) > 1, n.LoginProxy != nil)
	}), []string{
		"[kube_control_plane k8s_cluster]debian13jqtrue true", "[etcd]debian12jqfalse true", "[kube_node k8s_cluster]debian13jqtrue true",
	})
	deploy, grow := stepNamed(t, sc, "deploy"), stepNamed(t, sc, "grow")
	same(t, "tags", []any{deploy.Tags, len(grow.Tags)}, []any{[]string{"fetch"}, 0})
	same(t, "variables", []any{deploy.Vars["a"], deploy.Vars["retry_stagger"], deploy.Vars["https_proxy_cert_file"], grow.Vars["http_proxy"]},
		[]any{"user", 5, "{{ lab_proxy_ca }}", "{{ lab_second_proxy_url }}"})
	same(t, "proxy", sc.Proxy, scenario.Proxy{Intercept: true, Deny: []string{"b.test", "a.test"}})
	same(t, "policy", []any{component(t, sc, "package-manager").Proxy, component(t, sc, "downloads").Proxy}, []any{scenario.Allowed, scenario.Required})

	first := generate(t, tree, Options{Profile: "own", Steps: []Step{Deploy}})
	same(t, "with --steps", []any{stepNames(first), len(first.Nodes)}, []any{[]string{"prepare", "deploy", "deploy-pull-outside", "look"}, 2})
}

func TestAProfileExtendsAnother(t *testing.T) {
	sc := generate(t, ownProfile("\nsteps: [{name: upgrade, tags: [more]}]\nx-kubespray: {include: quick}"), Options{Profile: "own"})
	quick := generate(t, newLayout(), Options{})
	same(t, "steps", stepNames(sc), stepNames(quick))
	same(t, "tags", slices.DeleteFunc(stepNamed(t, sc, "upgrade").Tags, func(tag string) bool { return slices.Contains(stepNamed(t, quick, "upgrade").Tags, tag) }), []string{"more"})
}

func TestAProfileDecidesAboutTheProxy(t *testing.T) {
	none := generate(t, ownProfile("\nsteps: [{name: deploy, playbook: cluster.yml, proxy: none}]"), Options{Profile: "own"})
	same(t, "with none", []any{none.Steps[0].Proxy, none.Ansible.Vars["http_proxy"], none.Steps[1].Vars["http_proxy"], component(t, none, "downloads").Proxy},
		[]any{scenario.NoProxy, nil, nil, scenario.Allowed})
	one := generate(t, ownProfile("\nansible: {vars: {https_proxy: '{{ lab_proxy_url }}'}}\nx-kubespray: {include: quick}"), Options{Profile: "own"})
	same(t, "with only one variable", []any{one.Ansible.Vars["http_proxy"], one.Steps[1].Vars["http_proxy"]}, []any{nil, nil})
}

func TestEveryDownloadIsDefinedAndServed(t *testing.T) {
	tree := newLayout()
	tree[defaultsFile] += `
  new_tool: {enabled: true, url: "https://new.example.test/{{ tool_version }}/tool", checksum: "sha256:0123"}
  packed: {enabled: true, url: "https://new.example.test/packed.tgz", unarchive: true}
  hidden: {enabled: true, url: "https://new.example.test/latest", dest: /tmp/hidden.tar.gz}
  crds: {enabled: true, url: "https://new.example.test/crds.yaml"}
  computed: {enabled: true, url: "{{ mirrors | first }}/computed"}
  sidecar: {enabled: true, container: true, repo: registry.new.test/team/sidecar}
  plain: {enabled: true, container: true, repo: team/plain}
`
	sc := generate(t, tree, Options{})
	for url, want := range map[string]string{
		"https://new.example.test/*/tool": "new-tool", "https://new.example.test/packed.tgz": "packed", "https://new.example.test/crds.yaml": "a file",
		"https://new.example.test/latest": "a file", "https://new.example.test/stand-ins/hidden.tar.gz": "hidden", spareHost + "/computed": "computed",
	} {
		same(t, url, servedAt(sc, url), []string{want})
	}
	for _, name := range []string{"registry.new.test/*", "docker.io/*"} {
		same(t, name, slices.Contains(sc.Internet.Images, scenario.Image{Name: name}), true)
	}
	downloads := variables(sc.Ansible.Vars)
	for name, want := range map[string]any{
		"new_tool.enabled": true, "new_tool.checksum": "", "new_tool.url": "https://new.example.test/{{ tool_version }}/tool",
		"computed.url": spareHost + "/computed", "containerd.enabled": false, "sidecar.enabled": false,
	} {
		same(t, name, downloads.lookUp("downloads."+name), want)
	}
}

func TestAnOldAnsibleGetsNoEntryThatNothingUses(t *testing.T) {
	tree := oldLayout()
	tree["roles/download/defaults/more.yml"] = `downloads: {kubeadm: {url: "https://a.test/kubeadm"}, pause: {repo: a.test/pause}, named: {repo: a.test/named}, tool: {url: "https://a.test/tool"}}`
	tree["roles/user/tasks/main.yml"] = "- debug: {var: downloads.named}"
	downloads, _ := generate(t, tree, Options{}).Ansible.Vars["downloads"].(map[string]any)
	same(t, "downloads", slices.Sorted(maps.Keys(downloads)), []string{"kubeadm", "named", "tool"})
}

func TestATaskThatNeedsAChecksumGetsTheStandIns(t *testing.T) {
	tree := oldLayout()
	tree["roles/download/tasks/download_file.yml"] = `- get_url: {checksum: "{{ 'sha256:' + download.sha256 if download.sha256 or omit }}"}`
	same(t, "checksum", variables(generate(t, tree, Options{}).Ansible.Vars).lookUp("downloads.kubeadm.sha256"), "{{ lab_sha256['https://old.example.test/kubeadm'] }}")
}

func TestWhatATaskFetchesByItselfIsServedAndMayUseTheProxy(t *testing.T) {
	tree := newLayout()
	tree["roles/tool/tasks/main.yml"] = `
- {name: Notes, ansible.builtin.get_url: {url: "{{ site_url }}/{{ file }}"}, vars: {file: notes.txt}}
- block: [{name: Unpack, unarchive: {src: "https://new.example.test/tool-{{ tool_version }}.tar.gz"}}]
- {name: Ask, uri: {url: "https://new.example.test/latest"}}
- {name: Script, shell: "curl -fsS 'https://new.example.test/install' | sh"}
- {name: Check a service, uri: {url: "https://api.default.svc.{{ dns_domain }}/healthz"}}
- {name: Check the balancer, command: "curl https://{{ apiserver_loadbalancer_domain_name }}:6443 http://127.0.0.1/ http://localhost/"}
- {name: Mention, command: "echo https://new.example.test/docs"}
`
	tree["roles/tool/handlers/main.yml"] = `- {name: Handler, command: {argv: [wget, "https://new.example.test/handler"]}}`
	tree["playbooks/more.yml"] = `- {hosts: all, tasks: [{name: Play, get_url: {url: "https://new.example.test/play"}}]}`
	sc := generate(t, tree, Options{Vars: scenario.Vars{"apiserver_loadbalancer_domain_name": "lb.cluster.test"}})
	same(t, "the archive", servedAt(sc, "https://new.example.test/tool-*.tar.gz"), []string{"tool"})
	for _, url := range []string{"dl.example.test/notes.txt", "new.example.test/latest", "new.example.test/install", "new.example.test/handler", "new.example.test/play"} {
		same(t, url, servedAt(sc, "https://"+url), []string{"a file"})
	}
	tasks := slices.DeleteFunc(pluck(sc.Components, func(c scenario.Component) string { return c.Match.Task }), func(s string) bool { return s == "" })
	same(t, "download tasks", tasks, []string{"Fetch *", "Try the mirrors", "Notes", "Unpack", "Ask", "Script", "Handler", "Play"})
}

func TestConditions(t *testing.T) {
	vars := variables{"runtime": "{{ chosen }}", "chosen": "crio", "flag": "yes", "tool_version": "1.2", "nested": map[string]any{"url": "x"}}
	for _, c := range []struct {
		when  condition
		holds bool
	}{
		{condition{"runtime": {"docker", "cri*"}}, true},
		{condition{"runtime": {"crio"}, "flag": {"false"}}, false},
		{condition{"flag": {"true"}, "tool_version": {"1.*"}}, true},
		{condition{"nested.url": {"?*"}, "nested.other": {""}}, true},
		{condition{"undefined": {"?*"}}, false},
	} {
		same(t, fmt.Sprint(c.when), c.when.holds(vars), c.holds)
	}
}

func TestBadProfilesAreRefused(t *testing.T) {
	const deploy = "\nsteps: [{name: deploy, playbook: cluster.yml}]\n"
	own := Options{Profile: "own"}
	for _, c := range []struct {
		want    string
		tree    files
		options Options
		is      error
	}{
		{want: MaintainerFile + `:1:1: unknown key "componets"`, tree: withMaintainers("componets: []")},
		{want: `:1:15: x-kubespray: unknown key "profile"`, tree: withMaintainers("x-kubespray: {profile: {}}")},
		{want: `unknown key "x-kubspray"`, tree: withMaintainers("x-kubspray: {profiles: {}}")},
		{want: "not valid YAML", tree: withMaintainers("a: [b")},
		{want: "nodes: belongs in a profile", tree: withMaintainers("nodes: [{name: a}]")},
		{want: "a playbook belongs in a profile", tree: withMaintainers(deploy)},
		{want: "adds:\ncomponents[0].proxy: unknown value", tree: withMaintainers("components: [{name: a, match: {exe: a}, proxy: never}]")},
		{want: "missing.bin", tree: withMaintainers(`internet: {files: [{url: "https://a.test/a", path: missing.bin}]}`)},
		{want: "relative to the checkout", tree: withMaintainers(`internet: {files: [{url: "https://a.test/a", path: ../a}]}`)},
		{want: "this name is built in", tree: withMaintainers("x-kubespray: {profiles: {quick: {}}}")},
		{want: "only lower-case letters", tree: withMaintainers("x-kubespray: {profiles: {../up: {}}}")},
		{want: "needs a step with a playbook", tree: ownProfile(" {}")},
		{want: `no part or profile "quik"`, tree: ownProfile("\nx-kubespray: {include: quik}"), options: own},
		{want: `no component "etdc"`, tree: ownProfile(deploy + "x-kubespray: {absent: etdc}"), options: own},
		{want: `no probe "pul"`, tree: ownProfile(deploy + "x-kubespray: {steps: {deploy: {probes: pul}}}"), options: own},
		{want: "steps.deplyo: no step of that name", tree: ownProfile(deploy + "x-kubespray: {steps: {deplyo: {roles: a}}}"), options: own},
		{want: "no tagged role absent", tree: ownProfile(deploy + "x-kubespray: {steps: {deploy: {roles: absent}}}"), options: own, is: ErrUnfit},
		{want: "the profiles are quick", tree: newLayout(), options: own, is: ErrUnknownProfile},
		{want: "--nodes cannot be used", tree: ownProfile(deploy + "nodes: [{name: cp1}]"), options: Options{Profile: "own", Nodes: 2}, is: ErrFlagUnfit},
		{want: `unknown step "scale"`, tree: ownProfile(deploy), options: Options{Profile: "own", AddScale: true}, is: ErrFlagUnfit},
		{want: "has no profiles", tree: ownProfile(deploy), options: Options{Profile: "own", Depth: Cluster}, is: ErrFlagUnfit},
	} {
		t.Run(c.want, func(t *testing.T) {
			c.options.Path, c.options.Cache = writeTree(t, c.tree), t.TempDir()
			if _, err := Scenario(t.Context(), c.options); err == nil || !strings.Contains(err.Error(), c.want) || c.is != nil && !errors.Is(err, c.is) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestOnlyWhatARunLeavesOutNeedNotExist(t *testing.T) {
	for _, c := range []struct {
		options       Options
		kubelet, etcd bool
	}{{Options{}, false, true}, {Options{SkipTags: []string{"kubelet"}}, true, true}, {Options{Steps: []Step{Reset}}, true, true}} {
		sc := generate(t, newLayout(), c.options)
		same(t, fmt.Sprint("optional with ", c.options.SkipTags, c.options.Steps),
			[]any{component(t, sc, "kubelet-unit").Optional, component(t, sc, "etcd").Optional, len(sc.Rules)}, []any{c.kubelet, c.etcd, 0})
	}
}
