package rules

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings"
)

// samples has a proxy setting in the format of the files under each path. The longest path that fits decides.
var samples = map[string]string{
	"/":                        "http_proxy=" + proxyURL,
	"/etc/profile.d/":          "export http_proxy=" + proxyURL,
	"/etc/systemd/system/":     "[Service]\nEnvironment=http_proxy=" + proxyURL,
	"/etc/systemd/system.conf": "[Manager]\nDefaultEnvironment=http_proxy=" + proxyURL,
	"/etc/kube":                samplePod,
	"/var/lib/rancher/":        samplePod,
	"/etc/apt/":                `Acquire::http::Proxy "` + proxyURL + `";`,
	"/etc/dnf/":                "[main]\nproxy=" + proxyURL,
	"/etc/yum":                 "[main]\nproxy=" + proxyURL,
	"/etc/docker/daemon.json":  `{"proxies": {"http-proxy": "` + proxyURL + `"}}`,
}

const samplePod = "kind: Pod\nmetadata: {name: p}\nspec: {containers: [{name: c, env: [{name: http_proxy, value: '" + proxyURL + "'}]}]}"

func TestALeakIsFoundInEveryFileThatCountsAsAlwaysRead(t *testing.T) {
	for _, pattern := range alwaysRead {
		file, root, format := strings.ReplaceAll(pattern, "*", "sample"), t.TempDir(), ""
		for prefix := range samples {
			if strings.HasPrefix(file, prefix) && len(prefix) > len(format) {
				format = prefix
			}
		}
		if err := os.MkdirAll(filepath.Join(root, filepath.Dir(file)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, file), []byte(samples[format]+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		snapshot, err := settings.Read(t.Context(), settings.Options{Root: root})
		if err != nil {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(snapshot.Holders, func(h evidence.Holder) bool {
			return slices.ContainsFunc(h.Settings, func(set evidence.Setting) bool { return set.File == file && set.Value == proxyURL })
		}) {
			t.Errorf("alwaysRead has %s, but the proxy in %s was not found", pattern, file)
		}
	}
}
