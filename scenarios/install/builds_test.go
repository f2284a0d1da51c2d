//go:build install && linux

package install_test

import (
	"context"
	"debug/elf"
	"debug/macho"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// alone runs the session where there is no checkout and no working Go.
const alone = `unshare --mount bash -ec '
	mount -t tmpfs none "$CHECKOUT"
	mount -t tmpfs none "$(go env GOROOT)"
	./session.sh'`

var _ = Describe("go install", Label("go-install"), func() {
	It("links the C library, yet runs on a node with an older one after the clone is gone", func(ctx context.Context) {
		dir := folder()
		bash(ctx, dir, `
			git clone --quiet "$CHECKOUT" clone
			env -u CGO_ENABLED GOBIN="$PWD" go -C clone install ./cmd/proxygate
			rm -rf clone`)
		program := filepath.Join(dir, "proxygate")
		Expect(readELF(program).Section(".interp")).NotTo(BeNil(), "this spec needs a C compiler")
		expectSound(bash(ctx, workspace(ctx, program, "debian11"), alone))
	})
})

var _ = Describe("make dist", Label("dist"), func() {
	// unpack returns the folder in a platform's archive, and the version in its name.
	unpack := func(ctx context.Context, platform string) (dir, version string) {
		GinkgoHelper()
		dir = folder()
		name := strings.TrimSpace(bash(ctx, dir, `tar -xzf "$CHECKOUT"/dist/proxygate-*-"$1".tar.gz; ls`, platform))
		return filepath.Join(dir, name), strings.TrimSuffix(strings.TrimPrefix(name, "proxygate-"), "-"+platform)
	}

	It("gives a checksum for each archive", func(ctx context.Context) {
		Expect(strings.Count(bash(ctx, checkout, `cd dist; LC_ALL=C sha256sum --check SHA256SUMS`), ": OK")).To(Equal(4))
	})

	DescribeTable("packs a static Linux helper for either architecture", func(ctx context.Context, goos, arch string) {
		dir, _ := unpack(ctx, goos+"-"+arch)
		for engineArch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
			helper := filepath.Join(dir, "proxygate-linux-"+engineArch)
			if goos == "linux" && engineArch == arch {
				helper = filepath.Join(dir, "proxygate")
			}
			file := readELF(helper)
			Expect(file.Machine).To(Equal(machine))
			Expect(file.Section(".interp")).To(BeNil())
		}
		if goos == "darwin" {
			file, err := macho.Open(filepath.Join(dir, "proxygate"))
			Expect(err).NotTo(HaveOccurred())
			defer file.Close()
			Expect(file.Cpu).To(Equal(map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64}[arch]))
		}
	},
		Entry(nil, "linux", "amd64"), Entry(nil, "linux", "arm64"), Entry(nil, "darwin", "amd64"), Entry(nil, "darwin", "arm64"),
	)

	It("gives a program that knows its version and runs through a link", func(ctx context.Context) {
		dir, version := unpack(ctx, "linux-"+runtime.GOARCH)
		Expect(strings.Fields(bash(ctx, dir, `./proxygate --version`))).To(ContainElement(version))
		link := filepath.Join(folder(), "proxygate")
		Expect(os.Symlink(filepath.Join(dir, "proxygate"), link)).To(Succeed())
		expectSound(bash(ctx, workspace(ctx, link, "debian11"), alone))
	})
})

func readELF(path string) *elf.File {
	GinkgoHelper()
	file, err := elf.Open(path)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(file.Close)
	return file
}
