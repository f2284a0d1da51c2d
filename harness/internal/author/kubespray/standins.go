package kubespray

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/google/renameio/v2"

	"github.com/proxygate/proxygate/harness/scenario"
)

var (
	//go:embed standins/program.py
	program string
	//go:embed standins/prepare.sh
	prepareScript string
	//go:embed standins/compiled.py
	compileOnce string
)

// These start the real programs that prepare.sh put aside. Kubespray's configuration
// is for another version of containerd; its unit and drop-ins apply in full.
const (
	containerdScript = "#!/bin/sh\nexec /opt/stand-ins/containerd --config /opt/stand-ins/containerd.toml\n"
	ctrScript        = "#!/bin/sh\nexec /opt/stand-ins/ctr \"$@\"\n"
	containerdUnit   = "[Service]\nType=notify\nExecStart=/usr/bin/containerd\n\n[Install]\nWantedBy=multi-user.target\n"
)

// standIns has, by its key in Kubespray's downloads, the files of each archive. The name "" is a bare file.
func standIns() map[string]map[string]string {
	bare := map[string]string{"": program}
	return map[string]map[string]string{
		"kubeadm":    bare,
		"kubectl":    bare,
		"kubelet":    bare,
		"runc":       bare,
		"crictl":     {"crictl": program},
		"nerdctl":    {"nerdctl": program},
		"ciliumcli":  {"cilium": program},
		"cni":        {"loopback": program},
		"helm":       {"linux-amd64/helm": program, "linux-arm64/helm": program},
		"containerd": {"bin/containerd": containerdScript, "bin/ctr": ctrScript},
	}
}

// serveDownloads cuts Kubespray's list of downloads down to those with a stand-in, and serves
// each at the checkout's own URL. All downloads go through the same tasks, and Ansible
// expands the whole list at every use, so the rest would cost minutes and show nothing more.
func (g *gate) serveDownloads() error {
	vars := g.variables()
	all, _ := vars["downloads"].(map[string]any)
	kept := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(standIns())) {
		entry, _ := all[name].(map[string]any)
		template, ok := entry["url"].(string)
		if !ok {
			continue // not a file at this revision
		}
		address, err := servedURL(vars.expand(template))
		if err != nil {
			return fmt.Errorf("the download %s: %w", name, err)
		}
		path, sum, err := g.store(name, standIns()[name])
		if err != nil {
			return fmt.Errorf("write the stand-in for %s: %w", name, err)
		}
		g.sc.Internet.Files = append(g.sc.Internet.Files, scenario.File{URL: address, Path: path})

		entry = maps.Clone(entry)
		if _, bare := entry["sha256"]; bare {
			entry["sha256"] = sum
		} else {
			entry["checksum"] = "sha256:" + sum
		}
		if slices.Contains([]string{"cni", "containerd", "crictl", "nerdctl", "runc"}, name) {
			entry["enabled"] = false // the role that installs it fetches it, and once is enough
		}
		kept[name] = entry
	}
	if kept["kubeadm"] == nil {
		return fmt.Errorf("%w: its defaults have no downloads.kubeadm.url, so the %s depth cannot tell what to serve", ErrUnfit, Offline)
	}
	g.sc.Ansible.Vars["downloads"] = kept

	for _, name := range []string{"kube_image_repo", "kubeadm_image_repo"} {
		repository, ok := vars.plain(name)
		if image := (scenario.Image{Name: repository + "/*"}); ok && !slices.Contains(g.sc.Internet.Images, image) {
			g.sc.Internet.Images = append(g.sc.Internet.Images, image)
		}
	}
	charts := []string{"https://helm.cilium.io"} // built into the Cilium CLI
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if repository, ok := vars.plain(name); ok && strings.HasSuffix(name, "_repository_url") && strings.HasPrefix(repository, "http") {
			charts = append(charts, strings.TrimSuffix(repository, "/"))
		}
	}
	slices.Sort(charts)
	for _, repository := range slices.Compact(charts) {
		g.sc.Internet.Files = append(g.sc.Internet.Files, scenario.File{URL: repository + "/index.yaml", Text: "apiVersion: v1\nentries: {}\n"})
	}

	g.note("Stand-ins: %s, system packages and images; other downloads are left out. containerd is Debian's, with a configuration of its own. "+
		"What a stand-in does says nothing of the real program; the environment that it was handed does.", list(slices.Sorted(maps.Keys(kept))))
	if kept["containerd"] == nil {
		return g.serveContainerdPackage(vars)
	}
	return nil
}

// servedURL checks that an expanded URL names its host.
func servedURL(pattern string) (string, error) {
	u, err := url.Parse(pattern)
	if err != nil || u.Host == "" || strings.Contains(u.Host, "*") {
		return "", fmt.Errorf("cannot tell the host of %q without Ansible: give the URL's variable a plain value with -e", pattern)
	}
	return pattern, nil
}

// store writes a stand-in to the cache, named by its contents, so that a printed scenario stays runnable.
func (g *gate) store(name string, files map[string]string) (path, sum string, err error) {
	data := []byte(files[""])
	if len(data) == 0 {
		if data, err = tarball(files); err != nil {
			return "", "", err
		}
	}
	sum = fmt.Sprintf("%x", sha256.Sum256(data))
	dir := filepath.Join(g.Cache, "stand-ins")
	path = filepath.Join(dir, name+"-"+sum[:12])
	if stored, err := os.ReadFile(path); err == nil && bytes.Equal(stored, data) {
		return path, sum, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", "", err
	}
	return path, sum, renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(dir))
}

func tarball(files map[string]string) ([]byte, error) {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name])), Uname: "root", Gname: "root"}); err != nil {
			return nil, err
		}
		if _, err := archive.Write([]byte(files[name])); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	err := zipped.Close()
	return out.Bytes(), err
}

// servePackages serves an empty package for each that Kubespray may install.
func (g *gate) servePackages(mirror string) error {
	names, err := g.tree.packages()
	if err != nil {
		return err
	}
	// These are named in tasks, and not in Kubespray's lists of packages.
	for _, name := range []string{"ipset", "ipvsadm"} {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		// No real package conflicts with so high a version, and prepare.sh keeps it from replacing one.
		g.sc.Internet.Packages = append(g.sc.Internet.Packages, scenario.Package{Repository: mirror, Name: name, Version: "9999"})
	}
	return nil
}

// serveContainerdPackage serves the runtime as Kubespray installed it until 2021: from
// Docker's repository, after fetching that repository's key.
func (g *gate) serveContainerdPackage(vars variables) error {
	repository, haveRepository := vars.plain("containerd_debian_repo_base_url")
	keyURL, haveKey := vars.plain("containerd_debian_repo_gpgkey")
	if !haveRepository || !haveKey {
		return fmt.Errorf("%w: its defaults have neither downloads.containerd nor containerd_debian_repo_base_url and _gpgkey, so the %s depth cannot serve containerd", ErrUnfit, Offline)
	}
	// Any valid key will do: the lab signs its repositories with another, which the nodes trust.
	key, err := openpgp.NewEntity("stand-in", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		return err
	}
	var text strings.Builder
	armored, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	if err != nil {
		return err
	}
	if err := key.Serialize(armored); err != nil {
		return err
	}
	if err := armored.Close(); err != nil {
		return err
	}
	g.sc.Internet.Files = append(g.sc.Internet.Files, scenario.File{URL: keyURL, Text: text.String() + "\n"})
	g.vars["containerd_debian_repo_repokey"] = fmt.Sprintf("%X", key.PrimaryKey.Fingerprint)
	g.vars["containerd_package"] = "containerd.io"
	// Whatever version is asked for, the package is this one.
	g.vars["containerd_package_info"] = map[string]any{"pkg_mgr": "apt", "pkgs": []any{map[string]any{"name": "containerd.io"}}}
	g.sc.Internet.Packages = append(g.sc.Internet.Packages, scenario.Package{Repository: repository, Name: "containerd.io", Files: map[string]string{
		"/usr/bin/containerd":                    containerdScript,
		"/usr/bin/ctr":                           ctrScript,
		"/lib/systemd/system/containerd.service": containerdUnit,
		"/usr/bin/runc":                          program,
	}})
	return nil
}
