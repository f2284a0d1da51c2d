package settings

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestLoginFiles(t *testing.T) {
	checkTrees(t, Options{}, []treeCase{
		{"pam_env", files{"etc/environment": "\ufeffftp_proxy=f\nexport http_proxy=\"p\"\nno_proxy=$x,\\\nb#c\nHTTP_PROXY=\"p\"\r\n"}, []string{
			"env-file: ftp_proxy=f environment:1 rejected", "env-file: http_proxy=p environment:2", "env-file: no_proxy=$x,b environment:3", "env-file: HTTP_PROXY=p\"\r environment:5",
			"login root: http_proxy=p environment:2", "login root: no_proxy=$x,b environment:3", "login root: HTTP_PROXY=p\"\r environment:5",
		}},
		{"pam_env.conf", files{"etc/security/pam_env.conf": "GW DEFAULT=gw\nhttp_proxy DEFAULT=\"http://${GW}\"\n"}, []string{
			"env-file: http_proxy=http://gw pam_env.conf:2", "login root: http_proxy=http://gw pam_env.conf:2",
		}},
		{"profiles", files{
			"etc/profile":        "for i in /etc/profile.d/*.sh; do\n if [ -r $i ]; then . $i; fi\ndone\n",
			"etc/profile.d/a.sh": "export no_proxy=a\nftp_proxy=not-exported\noff() { unset no_proxy; }\n",
			"etc/profile.d/b":    "export no_proxy=not-sourced\n",
			"root/.profile":      "no_proxy=$no_proxy,b\n",
			"home/ann/.bashrc":   "[ -z \"$PS1\" ] && return\nexport http_proxy=p\n",
		}, []string{
			"login root: no_proxy=a a.sh:1 overridden", "login root: no_proxy=a,b .profile:1", "login ann, interactive: http_proxy=p .bashrc:2",
		}},
		{"a computed value", files{"etc/profile.d/a.sh": "\nexport no_proxy=$(hostname -i)\n"}, []string{"login root: no_proxy=$(...) a.sh:2 at run time"}},
		{"a syntax error", files{"etc/profile.d/a.sh": "export no_proxy=a\nexport http_proxy=\"p\n"}, []string{"login root: no_proxy=a a.sh:1", "unread /etc/profile.d/a.sh:2"}},
		{"defaults", files{
			"etc/default/app": "http_proxy='p' # c\n", "etc/default/app.dpkg-old": "http_proxy=old\n", "etc/sysconfig/iptables": "*filter\n:INPUT ACCEPT [0:0]\n(",
			"etc/sysconfig/proxy": "PROXY_ENABLED=\"no\"\nNO_PROXY=\"a, b\"\n",
		}, []string{"env-file: http_proxy=p app:1", "env-file: NO_PROXY=a, b proxy:2 overridden"}},
	})
}

func TestACopiedTreeIsNeverExecuted(t *testing.T) {
	marker := t.TempDir() + "/marker"
	read(t, Options{Root: files{"etc/profile": fmt.Sprintf("touch %[1]s; : >%[1]s; x=$(touch %[1]s)\n", marker)}.write(t)})
	if _, err := os.Stat(marker); err == nil {
		t.Error("the profile ran")
	}
}

func TestPackagers(t *testing.T) {
	checkTrees(t, Options{}, []treeCase{
		{"apt's scopes and comments", files{"etc/apt/apt.conf": "/* Acquire::ftp::Proxy \"no\";\n*/ acquire {\r\n HTTP { proxy \"http://p\"; // x\n Proxy::m \"DIRECT\"; };\n# Acquire::https::Proxy \"no\";\n};\n"}, []string{
			"config apt: acquire::HTTP::proxy=http://p apt.conf:3", "config apt: acquire::HTTP::Proxy::m= apt.conf:4 for m",
		}},
		{"apt's order and file names", files{
			"etc/apt/apt.conf.d/10a": `Acquire::http::Proxy "a"; Acquire::https::Proxy "s";`, "etc/apt/apt.conf.d/20b.conf": "#clear Acquire::https;",
			"etc/apt/apt.conf.d/30c.bak": `Acquire::ftp::Proxy "c";`, "etc/apt/apt.conf": `#include "/srv/more";`, "srv/more": `Acquire::http::Proxy "b";`,
		}, []string{"config apt: Acquire::http::Proxy=a 10a:1 overridden", "config apt: Acquire::https::Proxy=s 10a:1 overridden", "config apt: Acquire::http::Proxy=b more:1"}},
		{"apt switched off", files{"etc/apt/apt.conf": `Acquire::http::Proxy "false";`}, nil},
		{"apt asks a program", files{"etc/apt/apt.conf": `Acquire::http::Proxy-Auto-Detect "/bin/x";`}, []string{"config apt: Acquire::http::Proxy-Auto-Detect=/bin/x apt.conf:1 at run time"}},
		{"apt without a semicolon", files{"etc/apt/apt.conf": "\nAcquire::http::Proxy \"p\"\n"}, []string{"unread /etc/apt/apt.conf:2"}},
		{"dnf", files{
			"etc/dnf/dnf.conf": "\ufeff[main]\r\nproxy=a\r\nproxy = b\r\n", "etc/yum.conf": "-> dnf/dnf.conf",
			"etc/yum.repos.d/d.repo": "[one]\nbaseurl=x\n proxy=continued\n[two]\nproxy=_none_\n[three]\nproxy=http://p:3128module_hotfixes=1\n",
		}, []string{"config main dnf: proxy=a dnf.conf:2 overridden", "config main dnf: proxy=b dnf.conf:3", "config three dnf: proxy=http://p:3128module_hotfixes=... d.repo:7"}},
		{"dnf's indentation", files{"etc/dnf/dnf.conf": "[main]\n proxy=a\n", "etc/yum.repos.d/d.repo": "[one]\nproxy=a\n # note\n [two]\nproxy=b\n"}, []string{
			"config one dnf: proxy=a\n... d.repo:2", "config two dnf: proxy=b d.repo:5", "unread /etc/dnf/dnf.conf:2",
		}},
		{"yum", files{"etc/yum.conf": "[main]\nProxy: a\n"}, []string{"config main yum: Proxy=a yum.conf:2"}},
		{"carriage returns alone", files{"etc/dnf/dnf.conf": "[main]\rproxy=a\r", "etc/pip.conf": "[global]\rproxy=a\r"}, []string{
			"config global pip: proxy=a pip.conf:2", "unread /etc/dnf/dnf.conf:1",
		}},
		{"dnf's [main] in a repository's file", files{"etc/yum.repos.d/d.repo": "[main]\nproxy=a\n"}, []string{"config main dnf: proxy=a d.repo:2 rejected"}},
		{"zypper", files{"etc/zypp/zypp.conf": "", "etc/sysconfig/proxy": "PROXY_ENABLED=\"yes\"\r\n HTTP_PROXY = 'http://p'\r\n#FTP_PROXY=f\nHTTPS_PROXY=\"$HTTP_PROXY\"\n"}, []string{
			"config zypper: HTTP_PROXY=http://p proxy:2", "config zypper: HTTPS_PROXY=$HTTP_PROXY proxy:4",
		}},
		{"zypper without its switch", files{"etc/zypp/zypp.conf": "", "etc/sysconfig/proxy": "HTTP_PROXY=\"http://p\"\n"}, []string{"config zypper: HTTP_PROXY=http://p proxy:1 rejected"}},
		{"zypper switched off", files{"etc/zypp/zypp.conf": "", "etc/sysconfig/proxy": "PROXY_ENABLED=no\nHTTP_PROXY=http://p\n"}, []string{"config zypper: HTTP_PROXY=http://p proxy:2 overridden"}},
		{"zypper is no shell", files{"etc/zypp/zypp.conf": "", "etc/sysconfig/proxy": "PROXY_ENABLED=yes\nexport HTTP_PROXY=http://p\nhttps_proxy=http://p\n"}, []string{
			"config zypper: HTTP_PROXY=http://p proxy:2 rejected", "config zypper: https_proxy=http://p proxy:3 rejected",
		}},
		{"that file without zypper", files{"etc/sysconfig/proxy": "export HTTP_PROXY=http://p\n"}, []string{"env-file: HTTP_PROXY=http://p proxy:1"}},
		{"rhsm without a port", files{"etc/rhsm/rhsm.conf": "[server]\nproxy_hostname = p\n"}, []string{"config server subscription-manager: proxy_hostname=p rhsm.conf:2 rejected"}},
		{"rhsm as shipped", files{"etc/rhsm/rhsm.conf": "[server]\nproxy_hostname =\nproxy_port =\nno_proxy =\n"}, nil},
		{"rhsm", files{"etc/rhsm/rhsm.conf": "[server]\nproxy_hostname = p:3128\nproxy_port = 3128\n"}, []string{
			"config server subscription-manager: proxy_hostname=p:3128 rhsm.conf:2", "config server subscription-manager: proxy_port=3128 rhsm.conf:3",
		}},
	})
}

func TestTools(t *testing.T) {
	checkTrees(t, Options{}, []treeCase{
		{"docker", files{
			"etc/docker/daemon.json":   "{\r\n\t\"proxies\": {\r\n\"http-proxy\": \"http:\\/\\/p\",\n\"noProxy\": \"a\"}}",
			"root/.docker/config.json": `{"proxies": {"default": {"httpsProxy": "s", "noProxy": ["a", "b"]}}}`,
		}, []string{
			"config docker.service dockerd: http-proxy=http://p daemon.json:3", "config docker.service dockerd: noProxy=a daemon.json:4 rejected",
			"config default docker: httpsProxy=s config.json:1", `config default docker: noProxy=["a", "b"] config.json:1`,
		}},
		{"docker's empty file", files{"etc/docker/daemon.json": "\n"}, nil},
		{"docker's trailing comma", files{"etc/docker/daemon.json": "{\n\"a\": 1,}"}, []string{"unread /etc/docker/daemon.json:2"}},
		{"pip", files{"home/ann/.config/pip/pip.conf": "[global]\nPROXY = p\n", "etc/pip.conf": "\ufeff[global]\nproxy = p\n"}, []string{"config global pip: PROXY=p pip.conf:2", "unread /etc/pip.conf:1"}},
		{"pip's sections and repeats", files{"etc/pip.conf": "[GLOBAL]\nproxy=p\n[GLOBAL]\n"}, []string{"config GLOBAL pip: proxy=p pip.conf:2 rejected", "unread /etc/pip.conf:3"}},
		{"docker's client", files{"root/.docker/config.json": `{"proxies": {"httpProxy": "p"}} text`, "home/ann/.docker/config.json": "\ufeff{}"}, []string{
			"config httpProxy docker: httpProxy=p config.json:1 rejected", "unread /home/ann/.docker/config.json:1",
		}},
		{"wget's list and syntax", files{"etc/wgetrc": "no_proxy=a\nno_proxy=b\nexport http_proxy=p\n"}, []string{
			"config wget: no_proxy=a wgetrc:1 overridden", "config wget: no_proxy=a,b wgetrc:2", "unread /etc/wgetrc:3",
		}},
		{"curl's short options", files{"root/.curlrc": "-sSx a\nproxy=\n"}, []string{"config curl: -x=a .curlrc:1"}},
		{"git", files{
			"etc/passwd": "ci:x:1001:1001::/srv/ci:/bin/sh\n", "srv/ci/.gitconfig": "[HTTP]\n\tProxy = \"p\" ; c\n[https]\nproxy = p\n[include]\npath = ~/more\n",
			"srv/ci/more": "[http \"https://a\"] proxy = q\n", "etc/gitconfig": "[https]\nproxy = p\n",
		}, []string{"config git: https.proxy=p gitconfig:2 rejected", "config git: http.Proxy=p .gitconfig:2", "config git: http.https://a.proxy=q more:1 for https://a"}},
		{"git, in some repositories", files{"etc/gitconfig": "[includeIf \"gitdir:/a\"]\npath = more\n", "etc/more": "[http]\nproxy = http://p\n"}, []string{"inline git: proxy=http://p more:2"}},
		{"wget", files{"etc/wgetrc": "#http_proxy = no\nHTTP-Proxy = \"p\"\r\n", "root/.wgetrc": "https_proxy=p\nuse_proxy = off\n"}, []string{
			"config wget: HTTP-Proxy=\"p\" wgetrc:2", "config wget: https_proxy=p .wgetrc:1 overridden",
		}},
		{"curl", files{"root/.curlrc": "# proxy = no\n-x a\nproxy = \"b\" # c\r\n--noproxy c, d\nproxy-user = u\n"}, []string{
			"config curl: -x=a .curlrc:2 overridden", "config curl: proxy=b .curlrc:3", "config curl: noproxy=c, .curlrc:4",
		}},
	})
}

func TestManifests(t *testing.T) {
	const static = "etc/kubernetes/manifests/"
	const pod = "kind: Pod\nmetadata: {name: api}\nspec:\n  containers:\n  - name: c\n    command: [kube-apiserver]\n    env:\n    - name: NO_PROXY\n      value: >-\n        a,b\n"
	inPod := func(file string, line int) []string {
		return []string{fmt.Sprintf("manifest c kube-apiserver: NO_PROXY=a,b %s:%d", file, line)}
	}
	bomb := "a0: &a0 [x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, {<<: *a%[2]d}]\n", i, i-1)
	}
	checkTrees(t, Options{}, []treeCase{
		{"block", files{static + "a.yaml": pod}, inPod("a.yaml", 8)},
		{"BOM and CRLF", files{static + "a.yaml": "\ufeff" + strings.ReplaceAll(pod, "\n", "\r\n")}, inPod("a.yaml", 8)},
		{"a backup, but no hidden file", files{static + "a.yaml.bak": pod, static + ".a.yaml": pod}, inPod("a.yaml.bak", 8)},
		{"k3s", files{"var/lib/rancher/k3s/server/manifests/x/a.yml": "---\n---\nkind: Service\n---\n" + pod}, inPod("a.yml", 12)},
		{"a JSON list", files{static + "a.json": `{"kind": "List", "items": [{"kind": "Pod", "metadata": {"name": "api"},` + "\n\t" +
			`"spec": {"containers": [{"name": "c", "command": ["kube-apiserver"], "env": [{"value": "a\u002cb", "name": "NO_PROXY"}]}]}}]}`}, inPod("a.json", 2)},
		{"a workload with anchors", files{"etc/kubernetes/addons/a.yml": `kind: CronJob
metadata: {name: j}
spec: {jobTemplate: {spec: {template: {spec: {
  initContainers: [&base {name: init, env: [{name: GW, value: p}, {name: http_proxy, value: "$(GW)$$"}]}],
  containers: [{<<: *base, name: main}, {name: clean, env: [{name: http_proxy, value: ""}]}]}}}}}
`}, []string{"manifest init: http_proxy=p$ a.yml:4", "manifest main: http_proxy=p$ a.yml:4"}},
		{"a ConfigMap", files{"etc/kubernetes/a.yaml": "kind: ConfigMap\nmetadata: {name: m}\ndata: {HTTP_PROXY: p, k: v}\n---\nkind: Pod\nmetadata: {name: a}\n" +
			"spec: {containers: [{name: c, envFrom: [{configMapRef: {name: m}}], env: [{name: NO_PROXY, valueFrom: {configMapKeyRef: {name: m, key: k}}}]}]}\n"},
			[]string{"manifest c: HTTP_PROXY=p a.yaml:3", "manifest c: NO_PROXY=v a.yaml:7"}},
		{"two workloads", files{static + "a.yaml": pod + "---\n" + strings.Replace(pod, "api}", "other}", 1)}, []string{
			"manifest c in Pod/api kube-apiserver: NO_PROXY=a,b a.yaml:8", "manifest c in Pod/other kube-apiserver: NO_PROXY=a,b a.yaml:19",
		}},
		{"what an ordinary node has", files{
			"etc/kubernetes/admin.conf": "kind: Config\nclusters: []\n", "etc/kubernetes/pki/ca.key": "\x00\x01", "etc/kubernetes/kubeadm-config.yaml": "kind: InitConfiguration\n# no_proxy\n",
			static + "README": "a: b: c", static + ".kubelet-keep": "", "etc/kubernetes/tmp/backup/a.yaml": pod,
		}, nil},
		{"broken", files{static + "a.yaml": "kind: Pod\nspec:\n\tcontainers: []\n"}, []string{"unread /etc/kubernetes/manifests/a.yaml:3"}},
		{"aliases that multiply", files{static + "a.yaml": bomb + "spec: &s {x: *a39, y: *s}\n"}, nil},
	})
}

func TestWatch(t *testing.T) {
	checkTrees(t, Options{Watch: []string{"/opt/app", "/srv/**/*.env", "/etc/environ*", "/absent/*"}}, []treeCase{
		{"variables", files{"opt/app": "HTTP_PROXY=\"p\"\r\n"}, []string{"env-file: HTTP_PROXY=p app:1"}},
		{"a script", files{"opt/app/run": "GW=p\nexport HTTP_PROXY=$GW\n"}, []string{"env-file: HTTP_PROXY=p run:2"}},
		{"a unit", files{"opt/app/a.conf": sets("HTTP_PROXY=p")}, []string{"env-file: HTTP_PROXY=p a.conf:2"}},
		{"apt", files{"opt/app/a": `Acquire::http::Proxy "p";`}, []string{"config apt: Acquire::http::Proxy=p a:1"}},
		{"a manifest", files{"opt/app/a": "kind: Pod\nspec: {containers: [{env: [{name: no_proxy, value: a}]}]}"}, []string{"manifest: no_proxy=a a:2"}},
		{"other YAML", files{"opt/app/a.yml": "net: {httpProxy: p, noProxy: [a, b], proxy: true}\nweb:\n  environment: [NO_PROXY=c]\n"}, []string{
			"config net: httpProxy=p a.yml:1", "config net: noProxy=a,b a.yml:1", "config web.environment: NO_PROXY=c a.yml:3",
		}},
		{"TOML", files{"opt/app/a.toml": "[engine]\nhttp_proxy = true\nenv = [\"HTTPS_PROXY=s\"]\nproxy = \"http://p\" # c\n"}, []string{"config: HTTPS_PROXY=s a.toml:3", "config: proxy=http://p a.toml:4"}},
		{"at any depth", files{"srv/a.env": "no_proxy=a", "srv/x/y/b.env": "no_proxy=b", "srv/c.txt": "no_proxy=c"}, []string{"env-file: no_proxy=a a.env:1", "env-file: no_proxy=b b.env:1"}},
		{"a file that is read anyway", files{"etc/environment": "no_proxy=a\n"}, []string{"env-file: no_proxy=a environment:1", "login root: no_proxy=a environment:1"}},
	})
}

func TestFilesThatComponentsName(t *testing.T) {
	checkTrees(t, Options{Named: []string{"/opt/app/*", "/opt/app/*.sh", "/etc/app.conf", "/etc/kubernetes/manifests/*", "/etc/env*", "*.env", "/absent/*"}}, []treeCase{
		{"in any folder", files{"var/lib/app/a.env": "HTTP_PROXY=p\n"}, []string{"env-file: HTTP_PROXY=p a.env:1"}},
		{"at any depth", files{"opt/app/bin/env.sh": "export http_proxy=p\n", "opt/other/env.sh": "export http_proxy=p\n"}, []string{"env-file: http_proxy=p env.sh:1"}},
		{"through a link to a folder", files{"opt/app/current": "-> /srv/v1", "srv/v1/a": "no_proxy=a", "srv/v1/up": "-> /", "srv/b": "no_proxy=b"}, []string{"env-file: no_proxy=a a:1"}},
		{"UTF-16", files{"opt/app/a": "\xff\xfen\x00"}, []string{"unread /opt/app/a:0"}},
		{"a manifest's arguments, once", files{"etc/kubernetes/manifests/a.yaml": "spec: {containers: [{args: [--proxy=http://p]}]}"}, []string{"inline: --proxy=http://p a.yaml:1"}},
		{"by its whole name", files{"etc/app.conf": "HTTP_PROXY=p\n"}, []string{"env-file: HTTP_PROXY=p app.conf:1"}},
		{"a part of a manifest", files{"etc/kubernetes/manifests/a.yaml": "env:\n- {name: HTTP_PROXY, value: p}\n"}, []string{"config env: HTTP_PROXY=p a.yaml:2"}},
		{"a whole one, once", files{"etc/kubernetes/manifests/a.yaml": "spec: {containers: [{env: [{name: no_proxy, value: a}]}]}"}, []string{"manifest: no_proxy=a a.yaml:1"}},
		{"one that runs env", files{"etc/kubernetes/manifests/a.yaml": "spec: {containers: [{command: [/usr/bin/env, no_proxy=a], args: [etcd, http_proxy=no]}]}"}, []string{"manifest etcd: no_proxy=a a.yaml:1"}},
		{"programs and prose", files{"opt/app/daemon": "\x7fELF\x00HTTP_PROXY=p", "opt/app/README": "Don't set a proxy.\n", "opt/app/a.json": "{", "opt/app/a.bak": "no_proxy=a"}, nil},
	})
}

func TestPasswordOutsideEtc(t *testing.T) {
	const line = "curl -x http://ci:p%40ss@proxy:3128\n"
	root := files{"usr/local/bin/fetch": line, "var/log/install.log": line, "opt/private/a": line, "opt/clean": "p ss\n"}.write(t)
	must(t, os.Chmod(root+"/opt/private", 0o700))
	if got := fmt.Sprint(read(t, Options{Root: root, User: "ci", Password: "p@ss"}).Exposed); got != "[{/usr/local/bin/fetch 1 } {/var/log/install.log 1 }]" {
		t.Errorf("got %s", got)
	}
}

func TestAWeakPasswordMustBeUsedAsOne(t *testing.T) {
	for line, want := range map[string]int{
		"http_proxy=http://ci:1@proxy": 1, "proxy_password=1": 1, `proxy-user = "ci:1"`: 1, "password: 1": 1,
		`PS1='${chroot:+x}\u@\h'`: 0, "PASS_MAX_DAYS=100": 0, "port=1": 0,
	} {
		if got := knownPassword("ci", "1")([]byte(line)); got != want {
			t.Errorf("%s: got %d", line, got)
		}
	}
}
