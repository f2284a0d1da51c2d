package main

import (
	"context"
	_ "embed"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/lab/image"
)

// suite is the only one with containerd 2. Kubespray's configuration for containerd 1 no longer renders.
const suite = "sid"

var debianPackages = []string{
	"catatonit", "conntrack", "containerd", "containernetworking-plugins", "dash", "etcd-client", "etcd-server",
	"iptables", "libnginx-mod-stream", "nginx", "runc",
}

var (
	//go:embed crictl.py
	crictl string
	//go:embed nerdctl.sh
	nerdctl string
	//go:embed pause.sh
	pause string
)

func (a *assembler) fromDebian(path string) file { return file{from: filepath.Join(a.debian, path)} }

// addAll adds the Debian files that match a pattern, below a folder or, with none, in their own place.
func (a *assembler) addAll(contents files, pattern, folder string) error {
	paths, err := fs.Glob(os.DirFS(a.debian), pattern)
	if err != nil || len(paths) == 0 {
		return fmt.Errorf("none of Debian's packages has %s", pattern)
	}
	for _, path := range paths {
		name := path
		if folder != "" {
			name = filepath.Join(folder, filepath.Base(path))
		}
		contents[name] = a.fromDebian(path)
	}
	return nil
}

// debianVersion is the upstream version of an unpacked package.
func (a *assembler) debianVersion(name string) (string, error) {
	archives, _ := filepath.Glob(filepath.Join(a.debian, image.Archives, name+"_*.deb"))
	if len(archives) == 1 {
		if version := release.FindString(filepath.Base(archives[0])); version != "" {
			return version, nil
		}
	}
	return "", fmt.Errorf("cannot tell the version of Debian's %s from %v", name, archives)
}

// github is the URL of a release's asset, in whose name VERSION and ARCH are filled in.
func github(repository, version, asset string) string {
	asset = strings.NewReplacer("VERSION", version, "ARCH", runtime.GOARCH).Replace(asset)
	return fmt.Sprintf("https://github.com/%s/releases/download/v%s/%s", repository, version, asset)
}

func (a *assembler) addDebian(ctx context.Context) (err error) {
	log.Printf("Debian %s: %v", suite, debianPackages)
	if err := image.Extract(ctx, suite, debianPackages, a.debian); err != nil {
		return err
	}
	versions, sums := a.Shared.Versions, a.Shared.Checksums
	for variable, name := range map[string]string{
		"containerd_version": "containerd", "runc_version": "runc", "etcd_version": "etcd-server",
		"cni_version": "containernetworking-plugins", "nginx_image_tag": "nginx",
	} {
		if versions[variable], err = a.debianVersion(name); err != nil {
			return err
		}
	}
	a.Origins = append(a.Origins, fmt.Sprintf("containerd %s, runc %s, etcd %s, the CNI plugins %s and nginx %s are Debian's builds.",
		versions["containerd_version"], versions["runc_version"], versions["etcd_version"], versions["cni_version"], versions["nginx_image_tag"]))

	runc := github("opencontainers/runc", versions["runc_version"], "runc.ARCH")
	if sums["runc_binary_checksum"], err = a.putFile(runc, a.fromDebian("usr/sbin/runc").from); err != nil {
		return err
	}
	for _, archive := range []struct {
		checksum, url, folder string
		patterns              []string
	}{
		{
			"containerd_archive_checksum", github("containerd/containerd", versions["containerd_version"], "containerd-VERSION-linux-ARCH.tar.gz"),
			"bin", []string{"usr/bin/containerd*", "usr/bin/ctr"},
		},
		{
			"etcd_binary_checksum", github("etcd-io/etcd", versions["etcd_version"], "etcd-vVERSION-linux-ARCH.tar.gz"),
			fmt.Sprintf("etcd-v%s-linux-%s", versions["etcd_version"], runtime.GOARCH), []string{"usr/bin/etcd*"},
		},
		{
			"cni_binary_checksum", github("containernetworking/plugins", versions["cni_version"], "cni-plugins-linux-ARCH-vVERSION.tgz"),
			".", []string{"usr/lib/cni/*"},
		},
	} {
		contents := files{}
		for _, pattern := range archive.patterns {
			if err := a.addAll(contents, pattern, archive.folder); err != nil {
				return err
			}
		}
		if sums[archive.checksum], err = a.putArchive(archive.url, contents); err != nil {
			return err
		}
	}
	return a.addNginx(versions["nginx_image_tag"])
}

// addNginx adds the image of the load balancer through which a worker reaches the control plane.
func (a *assembler) addNginx(tag string) error {
	const stream = "usr/lib/nginx/modules/ngx_stream_module.so"
	return a.putImage("registry-1.docker.io", "library/nginx", tag, files{
		"usr/sbin/nginx":      a.fromDebian("usr/sbin/nginx"),
		stream:                a.fromDebian(stream),
		"etc/passwd":          {text: "root:x:0:0::/:\nnobody:x:65534:65534::/:\n"},
		"etc/group":           {text: "root:x:0:\nnogroup:x:65534:\n"},
		"var/lib/nginx/.keep": {},
		"var/log/nginx/.keep": {},
	}, "/usr/sbin/nginx", "-g", "daemon off; pid /tmp/nginx.pid; load_module /"+stream+";")
}

// addNetfilter adds the programs that kube-proxy calls.
func (a *assembler) addNetfilter(contents files) error {
	const multi = "usr/sbin/xtables-nft-multi"
	contents[multi], contents["usr/sbin/conntrack"] = a.fromDebian(multi), a.fromDebian("usr/sbin/conntrack")
	for _, family := range []string{"iptables", "ip6tables"} {
		for _, verb := range []string{"", "-save", "-restore"} {
			contents["usr/sbin/"+family+verb] = file{link: "/" + multi}
		}
	}
	return a.addAll(contents, "usr/lib/*/xtables/*.so", "")
}

// pause is the contents of the image that holds a pod's namespaces.
func (a *assembler) pause() files {
	return files{"pause": {text: pause}, "bin/sh": a.fromDebian("usr/bin/dash"), "usr/bin/catatonit": a.fromDebian("usr/bin/catatonit")}
}

// addStandIns adds the two clients that neither Debian nor conda-forge has.
func (a *assembler) addStandIns() (err error) {
	const version = "0.0.0"
	for _, tool := range []struct{ name, script, checksum, url string }{
		{"crictl", crictl, "crictl_binary_checksum", github("kubernetes-sigs/cri-tools", version, "crictl-vVERSION-linux-ARCH.tar.gz")},
		{"nerdctl", nerdctl, "nerdctl_archive_checksum", github("containerd/nerdctl", version, "nerdctl-VERSION-linux-ARCH.tar.gz")},
	} {
		a.Shared.Versions[tool.name+"_version"] = version
		if a.Shared.Checksums[tool.checksum], err = a.putArchive(tool.url, files{tool.name: {text: tool.script}}); err != nil {
			return err
		}
	}
	a.Origins = append(a.Origins, "Stand-ins: nerdctl is a script over ctr, which also pulls in the client; crictl is a script that speaks CRI; "+
		"pause is a script over catatonit. The images hold only their programs and libraries.")
	return nil
}
