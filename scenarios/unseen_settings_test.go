package scenarios_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

const unseenSettingsScenario = `
version: 1
nodes: [{name: n1}]
proxy: {auth: {user: ci, password: "Vb81xQm4 Tz55kPw7"}}
steps: [{name: prepare, run: "mkdir /srv/jobs; touch /srv/jobs/empty"}]
components:
  - {name: store, match: {unit: store}, proxy: forbidden}
  - {name: jobs, match: {file: /srv/jobs/*}, proxy: forbidden}
  - {name: sleeper, match: {exe: tail}, proxy: forbidden}
`

// unseenSettingsPrelude starts each step from a clean node, and gives it a shorthand for writing a service.
const unseenSettingsPrelude = `
cd /etc/systemd/system
systemctl stop store agent docker 2>/dev/null || true
rm -rf store.* agent.* docker.* /etc/systemd/system.conf.d /srv/jobs /etc/docker /etc/apt/apt.conf.d/*proxy* /root/.tool
mkdir -p /srv/jobs; : >/etc/environment
GW=http://proxy.lab.test:3128 DIRECT=localhost,n1,$LAB_ADDRESS
service() { name=$1; shift; printf '%s\n' '[Service]' "$@" >$name.service; systemctl daemon-reload; }
service store ExecStart=/bin/true
`

var _ = Describe("Settings that no running service shows", Label("settings", "slow"), Ordered, ContinueOnFailure, func() {
	var lab *harness.Lab
	var out string

	// findingsAfter runs a step, and returns the errors that it shows as "rule file unit", with the last snapshot.
	findingsAfter := func(ctx context.Context, name, script string) (found []string, last evidence.Snapshot) {
		GinkgoHelper()
		result, err := lab.Run(ctx, scenario.Step{Name: name, Run: unseenSettingsPrelude + script})
		Expect(err).NotTo(HaveOccurred())
		for _, f := range result.Report.Findings {
			if f.Severity == scenario.Error && (f.Step == name || slices.Contains(f.Steps, name)) {
				found = append(found, strings.Join(strings.Fields(f.Rule+" "+f.File[strings.LastIndexByte(f.File, '/')+1:]+" "+f.Unit), " "))
			}
		}
		for snapshot, err := range result.Snapshots() {
			Expect(err).NotTo(HaveOccurred())
			if snapshot.Step == name && snapshot.Node == "n1" {
				last = snapshot
			}
		}
		return found, last
	}
	errorsAfter := func(ctx context.Context, name, script string) []string {
		GinkgoHelper()
		found, _ := findingsAfter(ctx, name, script)
		return found
	}

	BeforeAll(func() {
		sc, err := scenario.Parse([]byte(unseenSettingsScenario), "unseen.yaml")
		Expect(err).NotTo(HaveOccurred())
		out = GinkgoT().TempDir()
		lab, err = harness.Start(context.Background(), sc, harness.Options{Out: out, Log: GinkgoWriter})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(lab.Close)
		Expect(lab.Run(context.Background(), sc.Steps...)).Error().NotTo(HaveOccurred())
	})

	It("blames a stopped service for what it would inherit, unless it opts out", func(ctx SpecContext) {
		const forAll = `mkdir ../system.conf.d; printf '[Manager]\nDefaultEnvironment=HTTPS_PROXY=%s NO_PROXY=%s\n' $GW $DIRECT >../system.conf.d/all.conf` + "\n"
		Expect(errorsAfter(ctx, "inherits", forAll)).To(ConsistOf("proxy-leak all.conf store.service"))
		Expect(errorsAfter(ctx, "opts out", forAll+`echo UnsetEnvironment=HTTPS_PROXY NO_PROXY >>store.service`)).To(BeEmpty())
	})

	It("finds a proxy on command lines and under any key, but not in comments", func(ctx SpecContext) {
		Expect(errorsAfter(ctx, "inline", `
service store "ExecStart=/bin/true --https-proxy $GW"
echo "upstream: $GW" >/srv/jobs/sync.cfg
tail -F -- /dev/null --proxy=$GW >/dev/null 2>&1 &
echo $! >/run/tail.pid; until grep -qx tail /proc/$!/comm; do sleep 0.05; done
`)).To(ConsistOf("proxy-leak store.service store.service", "proxy-leak sync.cfg", "proxy-leak"))
		Expect(errorsAfter(ctx, "comments", `
pid=$(cat /run/tail.pid); kill $pid; while test -e /proc/$pid/exe; do sleep 0.05; done
service store "#ExecStart=/bin/true --https-proxy $GW" "ExecStart=/usr/bin/curl --noproxy localhost http://localhost"
echo "# upstream: $GW" >/srv/jobs/sync.cfg
`)).To(BeEmpty())
	})

	It("agrees with systemd, apt and pam_env on what they ignore", func(ctx SpecContext) {
		const pamLine = `printf 'no_proxy=%s\n' $(head -c $length /dev/zero | tr '\0' a | sed 's/a\{9\}/aaaaaaaa,/g') >/etc/environment` + "\n"
		Expect(errorsAfter(ctx, "ignored", "length=8182\n"+pamLine+`
test -z "$(su - root -c 'echo $no_proxy')"
mkdir agent.service.d; printf '[Service]\nEnvironment=HTTP_PROXY=%s\n' $GW >agent.service.d/proxy.cfg
service agent ExecStart=/bin/true "Environ=HTTPS_PROXY=$GW"
test -z "$(systemctl show --value -p Environment agent)"
echo "Acquire::http::Proxy=\"$GW\";" >/etc/apt/apt.conf.d/10proxy
test -z "$(apt-config shell value Acquire::http::Proxy)"
`)).To(ConsistOf(
			"setting-ineffective environment", "setting-ineffective proxy.cfg agent.service",
			"setting-ineffective agent.service agent.service", "setting-ineffective 10proxy",
		))
		Expect(errorsAfter(ctx, "longest line", "length=8181\n"+pamLine+`test -n "$(su - root -c 'echo $no_proxy')"`)).To(BeEmpty())
	})

	It("accepts what a launcher changes, but not a missed restart behind it", func(ctx SpecContext) {
		const launched = `
cat >/srv/launch <<'END'
#!/usr/bin/python3
import os
os.execve("/bin/sleep", ["sleep", "infinity"], dict(os.environ, NO_PROXY=os.environ["NO_PROXY"] + ",more.test"))
END
chmod +x /srv/launch
service agent ExecStart=/srv/launch "Environment=HTTPS_PROXY=$GW NO_PROXY=$DIRECT"
systemctl start agent
until grep -qx sleep /proc/$(systemctl show --value -p MainPID agent)/comm; do sleep 0.05; done
`
		Expect(errorsAfter(ctx, "launched", launched)).To(BeEmpty())
		Expect(errorsAfter(ctx, "edited", launched+`sed -i s/proxy.lab/proxy2.lab/ agent.service; systemctl daemon-reload`)).
			To(ConsistOf("setting-ineffective agent.service agent.service"))
	})

	It("notices a service that still has the old password", func(ctx SpecContext) {
		Expect(errorsAfter(ctx, "rotated", `
service agent "ExecStart=/bin/sleep infinity" "Environment=HTTPS_PROXY=http://ci:old@proxy.lab.test:3128 NO_PROXY=$DIRECT"
systemctl start agent; sed -i s/:old@/:new@/ agent.service; systemctl daemon-reload
`)).To(ConsistOf("setting-ineffective agent.service agent.service"))
	})

	It("tells whether a daemon is older than its file, and which other files name the proxy", func(ctx SpecContext) {
		const daemon = `
service docker "ExecStart=/bin/sh -c 'sleep 0.05; touch /run/docker.up; exec sleep infinity'"
rm -f /run/docker.up; systemctl start docker; until test -e /run/docker.up; do sleep 0.05; done
mkdir /etc/docker /root/.tool; echo "{\"proxies\": {\"https-proxy\": \"$GW\", \"no-proxy\": \"$DIRECT\"}}" >/etc/docker/daemon.json
echo "gateway $GW" >/root/.tool/rc
`
		_, snapshot := findingsAfter(ctx, "not restarted", daemon)
		Expect(snapshot.Holders).To(ConsistOf(And(HaveField("File", "/etc/docker/daemon.json"), HaveField("ChangedSinceStart", true))))
		Expect(snapshot.Mentions).To(ConsistOf(HaveField("File", "/root/.tool/rc")))
		_, snapshot = findingsAfter(ctx, "restarted", daemon+"systemctl restart docker")
		Expect(snapshot.Holders).To(ConsistOf(HaveField("ChangedSinceStart", false)))
	})

	It("saves neither a setting's neighbours nor a piece of the password", func(ctx SpecContext) {
		_, snapshot := findingsAfter(ctx, "secrets", `
neighbour=$(echo Hj26 dLr9 | tr -d ' ') url=$(echo $LAB_PROXY_URL | sed 's/%20/ /')
service agent "ExecStart=/bin/sleep infinity" "Environment=HTTP_PROXY=$url" "Environment=\"NO_PROXY=$DIRECT\" \"DB=$neighbour\""
systemctl start agent
`)
		Expect(snapshot.Holders).To(ContainElement(HaveField("Kind", evidence.Running)))
		Expect(filepath.WalkDir(out, func(name string, entry os.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(name)
			for _, secret := range []string{"Hj26dLr9", "Vb81xQm4", "Tz55kPw7"} {
				Expect(strings.Contains(string(data), secret)).To(BeFalse(), "%s holds %s", name, secret)
			}
			return err
		})).To(Succeed())
	})
})
