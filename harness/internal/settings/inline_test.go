package settings

import (
	"slices"
	"strings"
	"testing"
	"time"
)

var labProxies = []string{"gw.lab.test", "10.9.0.2"}

func TestSettingsInText(t *testing.T) {
	const url = "http://corp:8080"
	for text, want := range map[string]string{
		"https_proxy=URL exec /bin/app":                                "https_proxy=URL",
		`sudo env "HTTP_PROXY=URL" NO_PROXY='a, b' app`:                "HTTP_PROXY=URL NO_PROXY=a, b",
		`nerdctl run --env=ALL_PROXY=URL -e HTTP_PROXY img`:            "ALL_PROXY=URL",
		`sh -c "HTTP_PROXY=\"URL\" app"`:                               "HTTP_PROXY=URL",
		`app --proxy URL --https-proxy=URL`:                            "--proxy=URL --https-proxy=URL",
		`curl -fsS -x corp:8080 http://site`:                           "-x=corp:8080",
		`java -Dhttps.proxyHost=corp.example -Dhttps.proxyPort=8080`:   "-Dhttps.proxyHost=corp.example",
		`environment=HTTP_PROXY=URL,DB=x,NO_PROXY="a,b"`:               "HTTP_PROXY=URL NO_PROXY=a,b",
		"    proxy-url: URL\r":                                         "proxy-url=URL",
		`{"httpProxy":"URL","token":"t"}`:                              "httpProxy=URL",
		`os.environ["HTTPS_PROXY"] = "URL"`:                            "HTTPS_PROXY=URL",
		`<proxyUrl>URL</proxyUrl>`:                                     "proxyUrl=URL",
		`["app", "--proxy", "URL"]`:                                    "--proxy=URL",
		`<env name="HTTP_PROXY" value="URL"/>`:                         "HTTP_PROXY=URL",
		`get(u, proxies={"https": "URL"})`:                             "proxy=URL",
		`echo it\'s off # HTTP_PROXY=URL isn't`:                        "",
		`{"HTTP_PROXY": "", "url": "URL"}`:                             "",
		`dict(NO_PROXY=os.environ["NO_PROXY"], no_proxy=hosts())`:      "",
		`sed -i "s/no_proxy=.*/no_proxy=a/; /http_proxy=/s/$a//" f`:    "",
		`https_proxy = "http://%s:%d" % gateway`:                       "https_proxy=http://%s:%d?",
		"ENV http_proxy URL":                                           "http_proxy=URL",
		"git config --global http.proxy URL":                           "http.proxy=URL",
		`: "${HTTP_PROXY:=URL}"`:                                       "HTTP_PROXY=URL",
		`app -e CONTAINERD_NO_PROXY=['1', '0'] x`:                      "CONTAINERD_NO_PROXY=['1', '0']",
		`app --proxy "$GATEWAY"`:                                       "--proxy=$GATEWAY?",
		`upstream = "http://gw.lab.test:3128"`:                         "upstream=http://gw.lab.test:3128",
		`fetch secret-word http://10.9.0.2:3128`:                       "proxy=http://10.9.0.2:3128",
		"<host>gw.lab.test</host>":                                     "host=gw.lab.test",
		"# HTTP_PROXY=URL\n; proxy=URL\n// proxy: URL":                 "",
		"app # --proxy URL":                                            "",
		"<!-- a\n<proxy>URL</proxy> -->\n/* b\nproxy = URL */":         "",
		`HTTP_PROXY= HTTPS_PROXY="" NO_PROXY= app --proxy ""`:          "",
		`docker run -e HTTP_PROXY=$HTTP_PROXY -e no_proxy=${no_proxy}`: "",
		`[ "$http_proxy" = "URL" ] && unset http_proxy`:                "",
		"GOPROXY=URL USE_HTTP_PROXY=true app --proxy=off":              "",
		"proxy: 0.0.0.0:80\nreverse_proxy app:8080\nproxy_pass URL;":   "",
		"kube-proxy --proxy-mode=ipvs --proxy-client-cert-file=/a":     "",
		"sed -i '/http_proxy=/d' f; sh -x run:1":                       "",
		"ping gw.lab.test; host=10.9.0.20; url=http://a.gw.lab.test":   "",
	} {
		r := &reader{Options: Options{Proxies: labProxies}}
		var got []string
		for _, s := range r.settingsInText(strings.ReplaceAll(text, "URL", url)) {
			got = append(got, s.Name+"="+strings.ReplaceAll(s.Value, url, "URL")+map[bool]string{true: "?"}[s.RunTime])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestInlineSettings(t *testing.T) {
	checkTrees(t, Options{Named: []string{"/opt/app/*"}, Proxies: labProxies}, []treeCase{
		{"a script", files{"opt/app/run.sh": "export NO_PROXY=a\nHTTP_PROXY=http://p exec app\n"}, []string{"env-file: NO_PROXY=a run.sh:1", "inline: HTTP_PROXY=http://p run.sh:2"}},
		{"a script's own variable is not repeated", files{"opt/app/run.sh": "gw=http://gw.lab.test:1\nexport HTTP_PROXY=$gw\n"}, []string{"env-file: HTTP_PROXY=http://gw.lab.test:1 run.sh:2"}},
		{"a quadlet", files{"opt/app/a.container": "[Container]\nEnvironment=HTTP_PROXY=http://p\n[Service]\nRestart=always\n"}, []string{"inline: HTTP_PROXY=http://p a.container:2"}},
		{"keeping a command off the proxy", files{"opt/app/check.sh": "curl --noproxy localhost http://localhost\nno_proxy=* wget x\n"}, nil},
		{"a file for each variable", files{"opt/app/env/HTTP_PROXY": "http://p\n"}, []string{"env-file: HTTP_PROXY=http://p HTTP_PROXY:1"}},
		{"a nested key", files{"opt/app/a.yml": "proxy:\n  url: http://p\nsite:\n  url: http://s\n"}, []string{"config proxy: url=http://p a.yml:2"}},
		{"a comment after a value", files{"opt/app/a.env": "HTTP_PROXY=http://p # ours\n"}, []string{"env-file: HTTP_PROXY=http://p a.env:1"}},
		{"an argument with an @", files{"opt/app/a.sh": "npm --proxy http://gw.corp:3128 pkg@1.2\n"}, []string{"inline: --proxy=http://gw.corp:3128 a.sh:1"}},
		{"a password that is cut", files{"opt/app/a.sh": "export http_proxy=http://j.doe:2024;x@gw\nHTTPS_PROXY=http://j.doe:99a b@gw app"}, []string{
			"env-file: http_proxy=http://j.doe:REDACTED a.sh:1", "inline: HTTPS_PROXY=http://j.doe:REDACTED a.sh:2",
		}},
		{"documents and logs", files{"opt/app/README.md": "export HTTP_PROXY=http://p\n", "opt/app/out.log": "HTTP_PROXY=http://p\n"}, nil},
		{"a crontab that nobody named", files{"etc/cron.d/job": "@daily root https_proxy=http://p job\n"}, []string{"inline: https_proxy=http://p job:1"}},
		{"a user's unit", files{"home/ann/.config/systemd/user/a.service.d/p.conf": sets("HTTP_PROXY=http://p")}, []string{"inline a.service: HTTP_PROXY=http://p p.conf:2"}},
		{"a unit's commands", files{etcUnits + "a.service": serviceWith("ExecStartPre=/bin/a --proxy http://old\nExecStartPre=\nExecStart=/bin/a \\\n --proxy http://p")}, []string{
			"inline a.service /bin/a: --proxy=http://p a.service:5",
		}},
		{"options in a unit's variables", files{etcUnits + "a.service": serviceWith("EnvironmentFile=/etc/a.env"), "etc/a.env": "\nOPTS=--https-proxy=http://p\n"}, []string{
			"inline a.service: --https-proxy=http://p a.env:2",
		}},
		{"the files that a unit names", files{
			etcUnits + "a.service": serviceWith("Environment=ARGS=--config=/srv/a.conf\nExecStart=/srv/run $ARGS"),
			"srv/a.conf":           "proxy-url: http://p\n", "srv/run": "app --proxy \"$1\"\nALL_PROXY=http://q app\n",
		}, []string{"inline a.service /srv/run: proxy-url=http://p a.conf:1", "inline a.service /srv/run: ALL_PROXY=http://q run:2"}},
		{"a generated unit", files{runUnits + "a.service": "[X-Container]\nEnvironment=HTTP_PROXY=http://p\n" + serviceWith("ExecStart=/bin/podman run --env HTTP_PROXY=http://p")}, []string{
			"inline a.service /bin/podman: HTTP_PROXY=http://p a.service:4",
		}},
		{"a container's arguments", files{"etc/kubernetes/manifests/a.yaml": "spec:\n containers:\n - name: c\n   args:\n   - -v\n   - --http-proxy\n   - http://p\n"}, []string{
			"inline c: --http-proxy=http://p a.yaml:6",
		}},
	})
}

func TestPrefixedVariables(t *testing.T) {
	checkTrees(t, Options{}, []treeCase{
		{"in a service's file", files{etcUnits + "a.service": serviceWith("EnvironmentFile=/etc/a.env"), "etc/a.env": "CONTAINERD_NO_PROXY=['1']\nUSE_HTTP_PROXY=yes\n"}, []string{
			"unit-files a.service: CONTAINERD_NO_PROXY=['1'] a.env:1",
		}},
		{"a script's own variable", files{"etc/default/a": "more_no_proxy=a\nDOCKER_NO_PROXY=b\n"}, []string{"env-file: DOCKER_NO_PROXY=b a:2"}},
	})
}

func TestEveryUnresolvedEnvFromIsRecorded(t *testing.T) {
	const pod = "kind: Pod\nmetadata: {name: app}\nspec:\n  containers:\n  - name: c\n    envFrom: # the site's\n    - secretRef: {name: site}\n"
	root := files{
		"etc/kubernetes/manifests/static": pod, "etc/kubernetes/addons/addon.yaml": pod, "opt/named/app.yaml": pod, "srv/watched.yaml": pod,
		"etc/kubernetes/resolved.yaml":  strings.Replace(pod, "{name: site}", "{name: own}", 1) + "---\nkind: Secret\nmetadata: {name: own}\nstringData: {MODE: fast}\n",
		"etc/kubernetes/elsewhere.yaml": strings.Replace(pod, "{name: site}", "{name: empty}", 1),
		"etc/kubernetes/empty.yaml":     "kind: Secret\nmetadata: {name: empty}\ndata:\n",
	}.write(t)
	snapshot, err := Read(t.Context(), Options{Root: root, Named: []string{"/opt/named/*", "/etc/kubernetes/*"}, Watch: []string{"/srv"}})
	must(t, err)
	got := map[string]bool{}
	for _, source := range snapshot.EnvFrom {
		got[source.File] = source.Name == "site" && source.Container == "c" && source.Pod == "default/app" && source.Line == 7
	}
	if len(got) != 4 || !got["/etc/kubernetes/manifests/static"] || !got["/etc/kubernetes/addons/addon.yaml"] || !got["/opt/named/app.yaml"] || !got["/srv/watched.yaml"] {
		t.Errorf("got %+v", snapshot.EnvFrom)
	}
}

func TestRunTimeValues(t *testing.T) {
	pod := func(container string) files {
		return files{"etc/kubernetes/a.yaml": "metadata: {name: app}\nspec: {containers: [{name: c, " + container + "}]}"}
	}
	stored := pod("envFrom: [{configMapRef: {name: net}}]")
	stored["etc/kubernetes/b.yaml"] = "kind: ConfigMap\nmetadata: {name: net}\n\ndata: {HTTP_PROXY: p}\n"
	checkTrees(t, Options{Watch: []string{"/opt"}}, []treeCase{
		{"valueFrom", pod("env: [{name: NO_PROXY, valueFrom: {secretKeyRef: {name: s, key: k}}}]"), []string{"manifest c: NO_PROXY=$(valueFrom) a.yaml:2 at run time"}},
		{"a reference to it", pod(`env: [{name: IP, valueFrom: {fieldRef: {}}}, {name: NO_PROXY, value: "a,$(IP)"}]`), []string{"manifest c: NO_PROXY=a,$(IP) a.yaml:2 at run time"}},
		{"envFrom may give the list", pod("envFrom: [{secretRef: {name: s}}], env: [{name: HTTP_PROXY, value: p}]"), []string{
			"manifest c: HTTP_PROXY=p a.yaml:2", "manifest c: envFrom=s a.yaml:2 at run time",
		}},
		{"envFrom of something else", pod("envFrom: [{secretRef: {name: database}}]"), nil},
		{"envFrom of another file", stored, []string{"manifest c: HTTP_PROXY=p a.yaml:2"}},
		{"a script's caller", files{"opt/a.sh": "gw=$GATEWAY\nexport http_proxy=http://$gw:1 no_proxy=${no_proxy}a\n"}, []string{
			"env-file: http_proxy=http://${GATEWAY}:1 a.sh:2 at run time", "env-file: no_proxy=a a.sh:2",
		}},
		{"an unknown reader", files{"opt/a.yml": "HTTP_PROXY: ${GW}\n", "opt/b.env": "HTTP_PROXY=http://u:a$b@gw\nNO_PROXY=$HOSTS\n"}, []string{
			"config: HTTP_PROXY=${GW} a.yml:1 at run time", "env-file: HTTP_PROXY=http://u:REDACTED@gw b.env:1", "env-file: NO_PROXY=$HOSTS b.env:2 at run time",
		}},
		{"systemd expands a command", files{etcUnits + "a.service": sets("NO_PROXY=a\nExecStart=env NO_PROXY=${NO_PROXY},b HTTP_PROXY=${GW} ftp_proxy=${ftp_proxy} /opt/a")}, []string{
			"unit-files a.service /opt/a: NO_PROXY=a a.service:2 overridden", "unit-files a.service /opt/a: NO_PROXY=a,b a.service:3",
			"unit-files a.service /opt/a: HTTP_PROXY=${GW} a.service:3 at run time", "unit-files a.service /opt/a: ftp_proxy= a.service:3",
		}},
		{"systemd expands no variable", files{etcUnits + "a.service": sets("NO_PROXY=$HOSTS")}, []string{"unit-files a.service: NO_PROXY=$HOSTS a.service:2"}},
	})
}

func TestIgnoredByItsReader(t *testing.T) {
	const pair = "HTTP_PROXY=http://p"
	dropIn := func(name, text string) files {
		return files{libUnits + "a.service": serviceWith(""), etcUnits + name: text}
	}
	inUnit := []string{"unit-files a.service: HTTP_PROXY=http://p p.conf:2 rejected"}
	twice := dropIn("a.service.d/p", sets(pair))
	twice[etcUnits+"a.service.d/p.conf"] = sets(pair)
	long := "http_proxy=p\nno_proxy=" + strings.Repeat("a", 8182) + "\nftp_proxy=f\n"
	short := func(lines ...string) []string { return lines }
	checkTrees(t, Options{}, []treeCase{
		{"no .conf", dropIn("a.service.d/p.cfg", sets(pair)), short("env-file a.service systemd: HTTP_PROXY=http://p p.cfg:2 rejected")},
		{"a wrong folder", dropIn("a.services.d/p.conf", sets(pair)), short("env-file a.service systemd: HTTP_PROXY=http://p p.conf:2 rejected")},
		{"one level too high", dropIn("../a.service.d/p.conf", sets(pair)), short("env-file a.service systemd: HTTP_PROXY=http://p p.conf:2 rejected")},
		{"a socket's folder", dropIn("a.socket.d/p.conf", sets(pair)), short("env-file a.service systemd: HTTP_PROXY=http://p p.conf:2 rejected")},
		{"a socket's own variable", dropIn("a.socket.d/p.conf", "[Socket]\nEnvironment="+pair), nil},
		{"switched off", dropIn("a.service.d/p.conf.disabled", sets(pair)), nil},
		{"beside one that works", twice, short("unit-files a.service: HTTP_PROXY=http://p p.conf:2")},
		{"a misspelt key", dropIn("a.service.d/p.conf", serviceWith(`Env="`+pair+`"`)), inUnit},
		{"the manager's key", dropIn("a.service.d/p.conf", serviceWith("DefaultEnvironment="+pair)), inUnit},
		{"a colon", dropIn("a.service.d/p.conf", serviceWith("Environment: "+pair)), inUnit},
		{"export", dropIn("a.service.d/p.conf", serviceWith("export "+pair)), inUnit},
		{"spaces", dropIn("a.service.d/p.conf", sets("HTTP_PROXY = http://p")), inUnit},
		{"a misspelt section", dropIn("a.service.d/p.conf", "[service]\nEnvironment="+pair), inUnit},
		{"a description", dropIn("a.service.d/p.conf", "[Unit]\nDescription="+pair), nil},

		{"apt: an equals sign", files{"etc/apt/apt.conf": `Acquire::http::Proxy = "http://p";`}, short("config apt: Acquire::http::Proxy=http://p apt.conf:1 rejected", "unread /etc/apt/apt.conf:1")},
		{"apt: taken for a list item", files{"etc/apt/apt.conf": `Acquire::http::Proxy="http://p";`}, short("config apt: Acquire::http::Proxy=http://p apt.conf:1 rejected")},
		{"apt: a misspelt option", files{"etc/apt/apt.conf": `Acquir::http::Proxy "http://p";`}, short("config apt: Acquir::http::Proxy=http://p apt.conf:1 rejected")},
		{"apt: a file's name", files{"etc/apt/apt.conf.d/proxy.cfg": `Acquire::http::Proxy "http://p";`}, short("config apt: Acquire::http::Proxy=http://p proxy.cfg:1 rejected")},
		{"apt: another transport", files{"etc/apt/apt.conf": `Acquire::tor { Proxy "socks5h://p"; };`}, nil},
		{"dnf: a variable's name", files{"etc/dnf/dnf.conf": "[main]\nhttps_proxy=http://p\n"}, short("config dnf: https_proxy=http://p dnf.conf:2 rejected")},
		{"dockerd: the client's keys", files{"etc/docker/daemon.json": `{"proxies": {"default": {"httpProxy": "http://p"}}}`}, short("config docker.service dockerd: httpProxy=http://p daemon.json:1 rejected")},
		{"dockerd: outside proxies", files{"etc/docker/daemon.json": `{"http-proxy": "http://p"}`}, short("config docker.service dockerd: http-proxy=http://p daemon.json:1 rejected")},
		{"a profile without .sh", files{"etc/profile.d/proxy": "export " + pair, "etc/profile.d/proxy.csh": "setenv HTTP_PROXY http://p"}, short("env-file: HTTP_PROXY=http://p proxy:1 rejected")},
		{"a profile without export", files{"etc/profile.d/p.sh": pair}, short("env-file: HTTP_PROXY=http://p p.sh:1 rejected")},
		{"a profile that waits to be asked", files{"etc/profile.d/p.sh": "proxy_on() { export " + pair + "; }"}, nil},
		{"pam_env: YAML", files{"etc/environment": "http_proxy: http://p\n"}, short("env-file: http_proxy=http://p environment:1 rejected")},
	})

	for module, want := range map[string][]bool{"\x00fgets\x00": {false, true, true}, "\x00getline\x00": {false, false, false}} {
		var got []bool
		for _, s := range read(t, Options{Root: files{"etc/environment": long, "usr/lib64/security/pam_env.so": module}.write(t)}).Holders[0].Settings {
			got = append(got, s.Rejected != "")
		}
		if !slices.Equal(got, want) {
			t.Errorf("a long line, for a pam_env with %q: rejected %v, want %v", module, got, want)
		}
	}
	curly := read(t, Options{Root: dropIn("a.service.d/p.conf", sets("“"+pair+"”")).write(t)}).Holders[0].Settings
	if len(curly) != 1 || !strings.Contains(curly[0].Rejected, "curly") {
		t.Errorf("curly quotes gave %+v", curly)
	}
}

func TestDropInWithoutItsUnit(t *testing.T) {
	for other, want := range map[string]bool{libUnits + "b.service": true, libUnits + "a.service": false, "etc/hostname": false} {
		holder := read(t, Options{Root: files{etcUnits + "a.service.d/p.conf": sets("NO_PROXY=a"), other: serviceWith("")}.write(t)}).Holders[0]
		if holder.UnitMissing != want {
			t.Errorf("beside %s: UnitMissing is %v", other, holder.UnitMissing)
		}
	}
}

func TestToolFiles(t *testing.T) {
	const maven = "<settings><proxies>\n<!-- <proxy><host>old</host></proxy> -->\n<proxy><id>gw</id><host>p</host>\n<password>x</password><nonProxyHosts>*.a|b</nonProxyHosts></proxy>\n" +
		"<proxy><host>q</host><active>false</active></proxy></proxies></settings>"
	checkTrees(t, Options{Proxies: labProxies}, []treeCase{
		{"Maven", files{"root/.m2/settings.xml": maven}, []string{"config gw mvn: host=p settings.xml:3", "config gw mvn: nonProxyHosts=*.a|b settings.xml:4", "config mvn: host=q settings.xml:5 overridden"}},
		{"Podman", files{"etc/containers/containers.conf": "[containers]\nhttp_proxy = true\n[engine]\nenv = [\n \"https_proxy=p\",\n]\n"}, []string{"config engine podman: https_proxy=p containers.conf:5"}},
		{"npm", files{"root/.npmrc": "//registry/:_authToken=t\nhttps-proxy=http://p\n"}, []string{"config npm: https-proxy=http://p .npmrc:2"}},
		{"any other tool", files{"home/ann/.tool/rc": "[net]\nvia = gw.lab.test:3128\n", "etc/hosts": "10.9.0.2 gw.lab.test\n"}, []string{"mention: via=gw.lab.test:3128 rc:2"}},
	})
	checkTrees(t, Options{Proxies: labProxies, Since: time.Now().Add(time.Hour)}, []treeCase{{"an old file", files{"etc/tool": "via = gw.lab.test:3128\n"}, nil}})

	for text, want := range map[string]bool{"": true, "[containers]\nhttp_proxy=false\n": false} {
		root := files{"etc/containers/containers.conf": text + "[engine]\nenv = [\"https_proxy=p\"]\n"}.write(t)
		if got := read(t, Options{Root: root}).Holders[0].ForContainers; got != want {
			t.Errorf("%q: ForContainers is %v", text, got)
		}
	}
}
