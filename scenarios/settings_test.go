package scenarios_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// trickyUnits are services, each with the files that go with it. Paths are relative to
// /etc/systemd/system, and "unit" follows the [Service] section of the unit's own file.
var trickyUnits = map[string]map[string]string{
	"quotes":        {"unit": `Environment="No_proxy=a b" 'NO_PROXY=c "d"' no_proxy="e f"g no_Proxy=h'i j'`},
	"characters":    {"unit": `Environment="NO_PROXY=['1', '0', '.']" no_proxy=['1', '0']`},
	"escapes":       {"unit": `Environment="NO_PROXY=a\tb\x41\101\u00e9\s\\\"" 'no_proxy=$a\n` + "`b`'"},
	"badescape":     {"unit": `Environment=HTTP_PROXY=a NO_PROXY=b\.c no_proxy=d`},
	"openquote":     {"unit": `Environment=HTTP_PROXY=a "NO_PROXY=b no_proxy=c`},
	"percent":       {"unit": `Environment=HTTP_PROXY=p%40h HTTPS_PROXY=p%%40h NO_PROXY=%C3%E2%-% no_proxy=%z`},
	"spec-ifiers":   {"unit": `Environment=NO_PROXY=%n,%N,%p,%P,%j,%J,%f,%i,%H,%l,%m,%b,%v,%a,%o,%w,%h,%u,%U,%g,%G,%t,%T,%V,%S,%L,%d,%y,%Y,%s`},
	"continued":     {"unit": "Environment=HTTP_PROXY=a \\\n# comment\n  \"NO_PROXY=b,\\\n c\"\n# comment \\\nEnvironment = no_proxy=d # e"},
	"windows":       {"unit": "", "windows.service.d/p.conf": "\ufeff[Service]\r\nEnvironment=HTTP_PROXY=a \\\r\n NO_PROXY=b\r\n"},
	"misplaced":     {"unit": "Environment=no_proxy=a\nenvironment=HTTP_PROXY=b\n[Unit]\nEnvironment=NO_PROXY=c", "misplaced.service.d/p.conf": "Environment=http_proxy=d\n"},
	"reset":         {"unit": "Environment=HTTP_PROXY=a", "reset.service.d/p.conf": "[Service]\nEnvironment=\nEnvironment=NO_PROXY=b\n"},
	"unset":         {"unit": "Environment=HTTP_PROXY=a NO_PROXY=b no_proxy=c\nUnsetEnvironment=HTTP_PROXY NO_PROXY=x no_proxy=c ALL_PROXY"},
	"wrapped":       {"unit": "Environment=NO_PROXY=a\nExecStart=\nExecStart=/usr/bin/env -u NO_PROXY HTTP_PROXY=b sleep infinity"},
	"aliased":       {"unit": "", "other.service": "-> aliased.service", "other.service.d/p.conf": "[Service]\nEnvironment=NO_PROXY=%n\n"},
	"fam-ily@a-b":   {"unit": "Environment=no_proxy=%i,%I", "fam-.service.d/1.conf": "[Service]\nEnvironment=NO_PROXY=prefix HTTP_PROXY=hidden\n", "fam-ily@.service.d/1.conf": "[Service]\nEnvironment=NO_PROXY=template\n", "fam-.service.d/2.conf": "[Service]\nEnvironment=http_proxy=prefix\n"},
	"files":         {"unit": "EnvironmentFile=/etc/dropped\nEnvironmentFile=\nEnvironmentFile=-/etc/absent\nEnvironmentFile=/etc/%N-*.env\nEnvironment=NO_PROXY=a", "/etc/dropped": "ftp_proxy=a\n", "/etc/files-1.env": "NO_PROXY=b\nno_proxy=b\n", "/etc/files-2.env": "no_proxy=c\n"},
	"filesyntax":    {"unit": "EnvironmentFile=/etc/syntax.env", "/etc/syntax.env": "# c\\\nftp_proxy=commented\n HTTP_PROXY = \"a \\\"\\x\\\nb\" 'c\\' d  \nexport NO_PROXY=e\nno_proxy=$f\\,\\\n\"g\" # h \nhttp_proxy='i\nj'\n;https_proxy=k"},
	"filewindows":   {"unit": "EnvironmentFile=/etc/windows.env", "/etc/windows.env": "\ufeffHTTP_PROXY=a\r\nNO_PROXY=\"b\"\r\nno_proxy=c\\\r\nd\r\n"},
	"onlydefaulted": {"unit": ""},
	"ordered": {
		"unit": "Environment=NO_PROXY=unit",
		"/usr/lib/systemd/system/ordered.service.d/2.conf": "[Service]\nEnvironment=NO_PROXY=lib\n",
		"/run/systemd/system/ordered.service.d/1.conf":     "[Service]\nEnvironment=HTTP_PROXY=hidden\n",
		"ordered.service.d/1.conf":                         "[Service]\nEnvironment=NO_PROXY=etc no_proxy=etc\n",
		"/usr/lib/systemd/system/ordered.service.d/3.conf": "[Service]\nEnvironment=NO_PROXY=masked\n",
		"ordered.service.d/3.conf":                         "-> /dev/null",
		"ordered.service.d/4.conf.bak":                     "[Service]\nEnvironment=NO_PROXY=backup\n",
	},
}

// writeOnNode is a script that writes a file byte for byte. Content that begins with "-> " makes a link.
func writeOnNode(name, content string) string {
	if !path.IsAbs(name) {
		name = "/etc/systemd/system/" + name
	}
	script := "mkdir -p " + path.Dir(name) + "\n"
	if target, ok := strings.CutPrefix(content, "-> "); ok {
		return script + fmt.Sprintf("ln -s %s %s\n", target, name)
	}
	return script + fmt.Sprintf("echo '%s' | base64 -d >%s\n", base64.StdEncoding.EncodeToString([]byte(content)), name)
}

// valuesHeld returns the values in force of the first holder that matches.
func valuesHeld(snapshot evidence.Snapshot, matches func(evidence.Holder) bool) map[string]string {
	values := map[string]string{}
	if i := slices.IndexFunc(snapshot.Holders, matches); i >= 0 {
		for _, setting := range snapshot.Holders[i].Settings {
			if !setting.Overridden && setting.Rejected == "" && setting.Value != "" {
				values[setting.Name] = setting.Value
			}
		}
	}
	return values
}

var _ = Describe("Settings, beside their real readers", Label("settings"), Ordered, ContinueOnFailure, func() {
	var lab *harness.Lab
	steps := 0

	// after runs a script and returns the settings that it leaves.
	after := func(ctx context.Context, script string) (last evidence.Snapshot) {
		GinkgoHelper()
		steps++
		step := scenario.Step{Name: fmt.Sprint("step", steps), Run: script}
		result, err := lab.Run(ctx, step)
		Expect(err).NotTo(HaveOccurred())
		Expect(result.Report.Findings).NotTo(ContainElement(HaveField("Rule", "step-failed")))
		for snapshot, err := range result.Snapshots() {
			Expect(err).NotTo(HaveOccurred())
			if snapshot.Step == step.Name && snapshot.Node == "n1" {
				last = snapshot
			}
		}
		Expect(last.Node).To(Equal("n1"))
		return last
	}
	ofUnit := func(snapshot evidence.Snapshot, unit string, kind evidence.HolderKind) map[string]string {
		return valuesHeld(snapshot, func(h evidence.Holder) bool { return h.Unit == unit && h.Kind == kind })
	}

	BeforeAll(func() {
		sc, err := scenario.Parse([]byte("version: 1\nnodes: [{name: n1}]\nsteps: [{name: sshd, run: systemctl start ssh}]\n"), "settings.yaml")
		Expect(err).NotTo(HaveOccurred())
		lab, err = harness.Start(context.Background(), sc, harness.Options{Out: GinkgoT().TempDir(), Log: GinkgoWriter})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(lab.Close)
		Expect(lab.Run(context.Background(), sc.Steps...)).To(HaveField("Report.Verdict", evidence.Pass))
	})

	It("finds nothing set, exposed or unreadable on a fresh node", func(ctx SpecContext) {
		snapshot := after(ctx, "true")
		Expect(snapshot.Holders).To(BeEmpty())
		Expect(snapshot.Unread).To(BeEmpty())
		Expect(snapshot.Exposed).To(BeEmpty())
		Expect(snapshot.Listening).To(ContainElement(22))
		Expect(snapshot.Services).To(ContainElements(
			And(HaveField("Unit", "ssh.service"), HaveField("Opaque", true)),
			And(HaveField("Unit", "systemd-journald.service"), HaveField("Opaque", false)),
		))
	})

	It("gets from unit files what systemd loads and what the process is given", func(ctx SpecContext) {
		script := writeOnNode("/etc/systemd/system.conf.d/p.conf", "[Manager]\nDefaultEnvironment=\"ALL_PROXY=a b\" all_proxy=p%40h\n") +
			writeOnNode("service.d/0.conf", "[Service]\nEnvironment=FTP_PROXY=every\n")
		for name, files := range trickyUnits {
			for file, content := range files {
				if file == "unit" {
					template, _, isInstance := strings.Cut(name, "@")
					if file = name + ".service"; isInstance {
						file = template + "@.service"
					}
					content = "[Service]\nExecStart=/bin/sleep infinity\n" + content + "\n"
				}
				script += writeOnNode(file, content)
			}
		}
		snapshot := after(ctx, script+"systemctl daemon-reload\nsystemctl start "+strings.Join(slices.Sorted(maps.Keys(trickyUnits)), " "))
		Expect(snapshot.Unread).To(BeEmpty())
		Expect(InterceptGomegaFailures(func() {
			for name := range trickyUnits {
				got := ofUnit(snapshot, name+".service", evidence.Running)
				Expect(got).NotTo(BeEmpty(), name)
				Expect(ofUnit(snapshot, name+".service", evidence.UnitFiles)).To(Equal(got), "the files of %s", name)
				Expect(ofUnit(snapshot, name+".service", evidence.UnitLoaded)).To(Equal(got), "what is loaded of %s", name)
			}
		})).To(BeEmpty())
	})

	It("tells an edit from a reload, and a reload from a restart", func(ctx SpecContext) {
		views := func(script string) []string {
			snapshot := after(ctx, script)
			var values []string
			for _, kind := range []evidence.HolderKind{evidence.UnitFiles, evidence.UnitLoaded, evidence.Running} {
				values = append(values, ofUnit(snapshot, "edited.service", kind)["NO_PROXY"])
			}
			return values
		}
		unit := writeOnNode("edited.service", "[Service]\nExecStart=/bin/sleep infinity\nEnvironment=NO_PROXY=old\n")
		Expect(views(unit + "systemctl start edited; sed -i s/old/new/ /etc/systemd/system/edited.service")).To(Equal([]string{"new", "old", "old"}))
		Expect(views("systemctl daemon-reload")).To(Equal([]string{"new", "new", "old"}))
		Expect(views("systemctl restart edited")).To(Equal([]string{"new", "new", "new"}))
		Expect(views("systemctl stop edited")).To(Equal([]string{"new", "new", ""}))
	})

	It("sees what systemctl set-environment gives", func(ctx SpecContext) {
		snapshot := after(ctx, `systemctl set-environment "No_Proxy=a 'b'"; systemctl restart onlydefaulted`)
		Expect(ofUnit(snapshot, "onlydefaulted.service", evidence.UnitFiles)).NotTo(HaveKey("No_Proxy"))
		Expect(ofUnit(snapshot, "onlydefaulted.service", evidence.UnitLoaded)).To(HaveKeyWithValue("No_Proxy", "a 'b'"))
		Expect(ofUnit(snapshot, "onlydefaulted.service", evidence.Running)).To(HaveKeyWithValue("No_Proxy", "a 'b'"))
	})

	// A witness is a process that keeps a real reader's answer in its environment, where the next snapshot finds it.
	const witness = "\nmkfifo /run/%[1]s.ready; echo 'echo >/run/%[1]s.ready; sleep infinity' >/run/%[1]s\n%[2]s 'setsid sh /run/%[1]s >/dev/null 2>&1 &'\ncat /run/%[1]s.ready\n"
	witnessed := func(snapshot evidence.Snapshot, name string) map[string]string {
		return valuesHeld(snapshot, func(h evidence.Holder) bool { return h.Kind == evidence.Running && h.Script == "/run/"+name })
	}

	It("gets what apt gets", func(ctx SpecContext) {
		snapshot := after(ctx, writeOnNode("/etc/apt/apt.conf.d/10a", "acquire {\r\n HTTP { proxy \"a\" \"//b#\"; }; // c\r\n/* ftp::Proxy \"d\";\n*/ https::Proxy \"e\"; };\n")+
			writeOnNode("/etc/apt/apt.conf.d/20b.conf", "#clear Acquire::https;\n# Acquire::https::Proxy \"f\";\nAcquire::ftp::Proxy\n g%41;\n")+
			writeOnNode("/etc/apt/apt.conf.d/30c.bak", `Acquire::ftp::Proxy "h";`)+
			`eval "$(apt-config shell http_proxy Acquire::http::Proxy https_proxy Acquire::https::Proxy ftp_proxy Acquire::ftp::Proxy)"; export {http,https,ftp}_proxy`+
			fmt.Sprintf(witness, "apt", "sh -c"))
		got := map[string]string{}
		for _, holder := range snapshot.Holders {
			for _, setting := range holder.Settings {
				if holder.Exe == "apt" && !setting.Overridden {
					got[string(setting.Meaning)+"_proxy"] = setting.Value
				}
			}
		}
		Expect(got).To(And(HaveLen(2), Equal(witnessed(snapshot, "apt"))))
	})

	It("gets what a login through PAM gets, and from which line", func(ctx SpecContext) {
		snapshot := after(ctx, writeOnNode("/etc/environment", "\ufeffFTP_PROXY=a\n export http_proxy=\"b\"c'\nno_proxy=$d,\\\n\n e#f\nHTTP_PROXY=\"g\"\r\nHTTPS_PROXY = h\nALL_PROXY=i\nALL_PROXY\n")+
			writeOnNode("/etc/profile.d/p.sh", "all_proxy=j\nexport NO_PROXY=$(echo k),$no_proxy\n")+fmt.Sprintf(witness, "login", "su --login root -c"))
		isLogin := func(h evidence.Holder) bool { return h.Kind == evidence.Login }
		Expect(valuesHeld(snapshot, isLogin)).To(And(HaveLen(4), Equal(witnessed(snapshot, "login"))))
		Expect(snapshot.Holders[slices.IndexFunc(snapshot.Holders, isLogin)].Settings).To(ContainElements(
			And(HaveField("Name", "NO_PROXY"), HaveField("File", "/etc/profile.d/p.sh"), HaveField("Line", 2)),
			And(HaveField("Name", "no_proxy"), HaveField("File", "/etc/environment"), HaveField("Line", 3)),
		))
	})
})
