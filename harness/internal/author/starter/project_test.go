package starter

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

const anyPlay = "- hosts: all\n"

func TestHowTheProjectIsToldOfTheProxy(t *testing.T) {
	const task, defaults = "roles/a/tasks/main.yml", "roles/a/defaults/main.yml"
	for name, c := range map[string]struct {
		files       map[string]string
		vars        string
		environment bool
	}{
		"no way of its own": {map[string]string{task: "- debug: {msg: '{{ kube_proxy }} {{ nginx_proxy_port }} {{ a.http_proxy }}'}"}, "", true},
		"own variables": {
			map[string]string{task: "- debug: {msg: '{{ app_http_proxy }} {{ app_no_proxy }}'}\n  when: use_proxy"}, "app_http_proxy app_no_proxy use_proxy", false,
		},
		"what it works out itself, and its own no_proxy": {map[string]string{
			"site.yml": anyPlay + "  environment: '{{ proxy_env }}'\n", defaults: "no_proxy: localhost\nproxy_env: {http_proxy: '{{ proxy_url }}', no_proxy: '{{ no_proxy }}'}",
		}, "proxy_url", false},
		"a mapping": {map[string]string{"site.yml": anyPlay + "  environment: '{{ proxy_env | default({}) }}'\n"}, "proxy_env", false},
		"any environment": {map[string]string{
			task:     "- debug: {msg: '{{ setup_env }} {{ unit_envs }} {{ app_env }}'}",
			defaults: "\ufeffsetup_env: {}\r\napp_env: production\r\n# unit_envs: ['A=b']\r\n",
		}, "setup_env unit_envs", true},
	} {
		files := map[string]string{"site.yml": anyPlay}
		maps.Copy(files, c.files)
		inProject(t, files)
		step := written(t, "proxygate.yaml", ".").Steps[0]
		if got := strings.Join(slices.Sorted(maps.Keys(step.Vars)), " "); got != c.vars || (len(step.Environment) > 0) != c.environment {
			t.Errorf("%s: got vars %q and environment %v", name, got, step.Environment)
		}
	}
}

func TestCollectionWithSampleInventory(t *testing.T) {
	inProject(t, map[string]string{
		"galaxy.yml": "namespace: acme\nname: fleet\n", "meta/runtime.yml": "requires_ansible: '>=2.16.0'\n",
		"requirements.yml":   "collections: [community.general, {name: ansible.posix}]\n",
		"playbooks/site.yml": "- hosts: fleet\n- hosts: extra\n",
		"hosts.ini.example":  "[lead]\n10.1.1.1 rank=first\n[crew]\ncrew-a\ncrew-b\n[fleet:children]\nlead\ncrew\n[all:vars]\nansible_user=ops\n",
	})
	s := written(t, "proxygate.yaml", ".")
	got := fmt.Sprintln(s.Ansible.Alias, s.Ansible.Image, s.Ansible.Inventory, len(s.Steps))
	for _, node := range s.Nodes {
		got += fmt.Sprintln(node.Name, node.Groups, node.User, node.Vars)
	}
	if want := "acme.fleet recent hosts.ini.example 1\nnode1 [lead extra] ops map[rank:first]\ncrew-a [crew] ops map[]\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestGalaxyStepIsOnlyForWhatIsLacking(t *testing.T) {
	for steps, files := range map[int]map[string]string{
		2: {"site.yml": anyPlay + "  roles: [acme.ntp]", "requirements.yml": "- src: acme.ntp\n"},
		1: {"site.yml": anyPlay + "  roles: [acme.ntp]", "requirements.yml": "roles:\n- src: acme.ntp\n- acme.lint\n", "roles/acme.ntp/tasks/main.yml": ""},
	} {
		inProject(t, files)
		if got := written(t, "proxygate.yaml", ".").Steps; len(got) != steps {
			t.Errorf("%v gave the steps %v", files, got)
		}
	}
}

func TestGalaxyStepGetsLocalSourcesAndClonesOverHTTP(t *testing.T) {
	inProject(t, map[string]string{
		"site.yml": anyPlay + "  roles: [ntp]", "vendor/net/galaxy.yml": "", "ansible.cfg": "[defaults]\nroles_path = own\n",
		"roles/requirements.yml":       "- git+git@git.example.test:acme/time.git,v1,ntp\n",
		"collections/requirements.yml": "collections: [{name: ./vendor/net, type: dir}]\n",
	})
	s := written(t, "proxygate.yaml", ".")
	got := fmt.Sprintln(s.Steps[0].Copy, s.Steps[0].Run, s.Ansible.Env)
	for _, want := range []string{
		"{vendor/net /root/requirements/vendor/net}", "install -r collections/requirements.yml", "install -r roles/requirements.yml",
		"url.https://git.example.test/.insteadOf git@git.example.test:", "ANSIBLE_ROLES_PATH:own:roles:/root/.ansible/roles",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in %s", want, got)
		}
	}
}

func TestGalaxyStepInstallsWhatARoleOrACollectionDependsOn(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"ansible-galaxy role install acme.base\n":      {"tasks/main.yml": "", "meta/main.yml": "dependencies: [{role: acme.base, when: x}, sibling, acme.own]", "roles/acme.own/x": ""},
		"ansible-galaxy collection install acme.net\n": {"site.yml": anyPlay, "galaxy.yml": "dependencies: {acme.net: '*', ansible.posix: '*'}"},
	} {
		inProject(t, files)
		if got := written(t, "proxygate.yaml", ".").Steps[0].Run; !strings.HasSuffix(got, want) || strings.Count(got, "ansible-galaxy") != 1 {
			t.Errorf("got %q, want only %q", got, want)
		}
	}
}

func TestWhichInventoryIsTaken(t *testing.T) {
	const hosts = "[web]\nw1\n"
	for want, files := range map[string]map[string]string{
		"inventory":                  {"inventory/10-web": hosts, "inventory/20-db.yml": "db: {hosts: {d1: }}"},
		"machines":                   {"ansible.cfg": "[defaults]\ninventory = machines/", "machines/web": hosts, "hosts": hosts},
		"inventory/live.ini":         {"inventory/live.ini": hosts, "inventory/group_vars/all.yml": "web: {hosts: {a: }}"},
		"inventories/sample":         {"inventories/live/web": hosts, "inventories/sample/web": hosts},
		"inventory/sample/hosts.ini": {"inventory/sample/hosts.ini": hosts, "inventory/other": hosts},
	} {
		files["site.yml"] = anyPlay
		inProject(t, files)
		if got := written(t, "proxygate.yaml", ".").Ansible.Inventory; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRole(t *testing.T) {
	role := map[string]string{"tasks/main.yml": "", "meta/main.yml": "galaxy_info: {role_name: web, min_ansible_version: 2.10}\n", "lint.sh": ""}
	inProject(t, role)
	s := written(t, "proxygate.yaml", ".")
	if play, _ := os.ReadFile(s.Steps[0].Playbook); !strings.Contains(string(play), "roles: ["+text(s.Ansible.Alias)+"]") || s.Ansible.Image != "" {
		t.Errorf("%+v with the play\n%s", s.Ansible, play)
	}

	role["molecule/default/converge.yml"] = anyPlay + "  roles:\n    - role: acme.web\n"
	inProject(t, role)
	if s = written(t, "proxygate.yaml", "."); s.Ansible.Alias != "acme.web" || s.Steps[0].Playbook != "molecule/default/converge.yml" {
		t.Errorf("%+v %+v", s.Ansible, s.Steps)
	}

	inProject(t, map[string]string{"tasks/main.yml": "", "proxygate-play.yml": "mine"})
	err := write("proxygate.yaml", ".")
	if _, left := os.Stat("proxygate.yaml"); err == nil || left == nil || readText("proxygate-play.yml") != "mine" {
		t.Errorf("with a file of the play's name: %v", err)
	}
}

func TestARecentModuleOutweighsTheDeclaredVersion(t *testing.T) {
	inProject(t, map[string]string{"tasks/main.yml": "- ansible.builtin.deb822_repository: {}\n", "meta/main.yml": "galaxy_info: {min_ansible_version: 2.10}\n"})
	if image := written(t, "proxygate.yaml", ".").Ansible.Image; image != "recent" {
		t.Errorf("got the controller %q", image)
	}
}

func TestScriptOverSSH(t *testing.T) {
	for script, want := range map[string]string{
		`for h in "$@"; do ssh "$h" true; done`:                   "controller /root/up.sh $LAB_NODES\n",
		`f() { ssh "$1" true; }; for h in $HOSTS; do f $h; done`:  `controller export HOSTS="$LAB_NODES"`,
		`P=${CORP_HTTP_PROXY:-}; curl -x "$P" "$1" # no ssh here`: ` export CORP_HTTP_PROXY="$LAB_PROXY_URL"`,
	} {
		inProject(t, map[string]string{"up.sh": script + "\n. ./lib.sh\n", "lib.sh": "", "other.txt": ""})
		step := written(t, "proxygate.yaml", "up.sh").Steps[0]
		node, line, _ := strings.Cut(want, " ")
		if step.Node != node || !strings.Contains(step.Run, line) || len(step.Copy) != 2 {
			t.Errorf("%s gave %+v", script, step)
		}
	}
}

func TestSaveKeepsWhatTheUserWroteMeanwhile(t *testing.T) {
	inProject(t, map[string]string{"site.yml": anyPlay})
	d, err := Read("proxygate.yaml", ".", cores)
	if err != nil || d.Save() != nil || d.Save() != nil {
		t.Fatal("the draft could not be saved twice", err)
	}
	if err := os.WriteFile(d.File, []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	if d.Save() == nil || readText(d.File) != "mine" {
		t.Error("the user's edit was lost")
	}
}
