package kubespray

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/proxygate/proxygate/harness/scenario"
)

var (
	//go:embed standins/program.py
	program string
)

// standIns has, by its key in Kubespray's downloads, the files of each archive. The name "" is a bare file.
func standIns() map[string]map[string]string {
	bare := map[string]string{"": program}
	return map[string]map[string]string{
		"kubeadm": bare,
		"kubectl": bare,
		"kubelet": bare,
	}
}

// serveScript serves program.py for a download that has no stand-in in the profiles.
func (g *gate) serveScript(name, address string) bool {
	files := standIns()[name]
	if files == nil {
		return false
	}
	path, _, err := g.store(name, files)
	if err == nil {
		g.sc.Internet.Files = append(g.sc.Internet.Files, scenario.File{URL: address, Path: path})
	}
	return err == nil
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
