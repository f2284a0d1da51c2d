//go:build install && linux

package install_test

import (
	"context"
	"unsafe"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"
)

var _ = Describe("doctor, on a new engine with no image,", Label("doctor"), func() {
	examine := func(ctx context.Context) string {
		return bash(ctx, checkout, `
			export PROXYGATE_ENGINE_DIR=$1 DOCKER_HOST=unix://$1/docker.sock
			trap 'fixtures/engine.sh stop' EXIT
			fixtures/engine.sh start
			"$2" doctor || echo "status $?"`, folder(), binary)
	}

	It("installs the observer's filter", func(ctx context.Context) {
		Expect(examine(ctx)).To(And(MatchRegexp(`ok +observer`), MatchRegexp(`warning +lab`), Not(ContainSubstring("status"))))
	})

	It("fails where the engine already runs under a seccomp listener, as on WSL 2 with mirrored networking", func(ctx context.Context) {
		var transcript string
		onOwnThread(func() {
			allowAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}}
			listener, _, errno := unix.Syscall(unix.SYS_SECCOMP,
				unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&allowAll)))
			Expect(errno).To(BeZero())
			defer unix.Close(int(listener))
			transcript = examine(ctx)
		})
		Expect(transcript).To(And(MatchRegexp(`ok +network`), MatchRegexp(`failed +observer`), ContainSubstring("networkingMode=nat"), ContainSubstring("status 125")))
	})
})
