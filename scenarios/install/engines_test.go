//go:build install && linux

package install_test

import (
	"context"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A lab", func() {
	var dir string
	BeforeEach(func(ctx context.Context) { dir = workspace(ctx, binary, "debian12") })

	It("runs on an engine over TCP that shares no files", Label("tcp"), func(ctx context.Context) {
		transcript := bash(ctx, dir, `"$TESTDATA/remote.sh" ./session.sh`)
		expectSound(transcript)
		Expect(transcript).To(ContainSubstring("at tcp://"))
	})

	It("runs on an engine over ssh, whatever proxy the user has", Label("ssh"), func(ctx context.Context) {
		transcript := bash(ctx, dir, `HTTP_PROXY=http://127.0.0.1:1 "$TESTDATA/ssh.sh" "$1" ./session.sh`, folder())
		expectSound(transcript)
		Expect(transcript).To(ContainSubstring("at ssh://"))
	})

	It("starts more nodes at once over ssh than sshd takes logins at once", Label("ssh"), func(ctx context.Context) {
		Expect(bash(ctx, dir, `
			printf 'version: 1\nsteps: [{name: only, run: "true", proxy: none}]\nnodes:\n' >many.yaml
			printf -- '- {name: n%s}\n' {1..14} >>many.yaml
			"$TESTDATA/ssh.sh" "$1" ./proxygate run many.yaml
			cat "$1/sshd.log"`, folder())).NotTo(ContainSubstring("MaxStartups"))
	})

	It("gives ssh's own reason when the login fails", Label("ssh"), func(ctx context.Context) {
		Expect(bash(ctx, dir, `"$TESTDATA/ssh.sh" "$1" bash -c ': >"$0/user.pub"; ./proxygate doctor || echo "status $?"' "$1"`, folder())).To(And(
			ContainSubstring("Permission denied (publickey"), ContainSubstring("status 125")))
	})

	const asNobody = `chown -R nobody .; HOME=/nonexistent setpriv --reuid=nobody --regid=nogroup `

	It("runs for an ordinary user in the docker group, who has no home", Label("user"), func(ctx context.Context) {
		expectSound(bash(ctx, dir, asNobody+`--groups=docker ./session.sh`))
	})

	It("tells any other user to join that group", Label("user"), func(ctx context.Context) {
		Expect(bash(ctx, dir, asNobody+`--clear-groups ./proxygate run ./*.yaml || echo "status $?"`)).To(And(
			ContainSubstring("join the docker group"), ContainSubstring("status 125")))
	})

	It("runs on an engine that sees only cgroup v2", Label("cgroup2"), func(ctx context.Context) {
		saveImage(ctx, dir)
		told := expectSound(bash(ctx, dir, `
			export PROXYGATE_ENGINE_DIR=$1 DOCKER_HOST=unix://$1/docker.sock
			trap '"$CHECKOUT/fixtures/engine.sh" stop' EXIT
			unshare --mount bash -ec '
				[[ -e /sys/fs/cgroup/cgroup.controllers ]] || mount --bind /sys/fs/cgroup/unified /sys/fs/cgroup
				"$CHECKOUT/fixtures/engine.sh" start'
			docker load --input image.tar
			./session.sh`, folder()))
		Expect(told).To(HaveKeyWithValue("cgroups", "cgroup2fs"))
	})

	It("runs on rootful Podman, whose proxy variables stay out", Label("podman"), func(ctx context.Context) {
		saveImage(ctx, dir)
		expectSound(bash(ctx, dir, `"$TESTDATA/podman.sh" "$1" bash -ec 'docker load --input image.tar; ./session.sh'`, folder()))
	})

	It("gets an image that rootful Podman builds behind a proxy on loopback, with nobody's proxy left in it", Label("podman"), func(ctx context.Context) {
		Expect(bash(ctx, dir, `
			docker save --output image.tar "$(./proxygate images ansible-debian12)"
			echo '# nothing' >requirements.txt
			"$TESTDATA/podman.sh" "$1" bash -ec '
				ip link set lo up
				docker load --input image.tar
				image=$(./proxygate exec --out proxied -- ./proxygate images --requirements requirements.txt ansible-debian12 | grep ^localhost/)
				docker inspect --format "@{{.Config.Env}} {{.Config.Cmd}}" "$image"' | grep @`, folder()),
		).To(And(ContainSubstring("PATH=/opt/venv/bin:"), ContainSubstring("[/bin/bash]"), Not(MatchRegexp(`(?i)_proxy=[^ \]]`))))
	})

	It("runs on cgroup v2 with systemd, AppArmor and Debian's Docker", Label("machine"), func(ctx context.Context) {
		cache, err := os.UserCacheDir()
		Expect(err).NotTo(HaveOccurred())
		saveImage(ctx, dir)
		told := expectSound(bash(ctx, dir, `
			cp "$TESTDATA/guest.sh" main
			tar -cf "$2/payload.tar" .
			"$TESTDATA/machine.sh" build "$1"
			"$TESTDATA/machine.sh" run "$1" "$2/payload.tar"`, filepath.Join(cache, "proxygate", "machine"), folder()))
		Expect(told).To(HaveKeyWithValue("engine", And(ContainSubstring("systemd"), ContainSubstring("apparmor"))))
		Expect(told).To(HaveKeyWithValue("cgroups", "cgroup2fs"))
		Expect(told).To(HaveKeyWithValue("quota", "50000 100000"))
	}, SpecTimeout(time.Hour))
})
