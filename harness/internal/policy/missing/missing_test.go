package missing

import (
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestEntriesForAURL(t *testing.T) {
	for url, want := range map[string]string{
		"https://a.test/v2/":                                 "images: [{name: a.test/*}]",
		"https://a.test/v1/_ping":                            "images: [{name: a.test/*}]",
		"https://registry-1.docker.io/v2/x/y/manifests/1.2":  "docker.io/x/y:1.2",
		"https://a.test/v2/x/manifests/sha256:00":            "path: LOCAL/",
		"https://a.test/apt/dists/stable/InRelease":          "packages: [{repository: https://a.test/apt}]",
		"https://a.test/flat/./InRelease":                    "packages: [{repository: https://a.test/flat}]",
		"https://a.test/el9/repodata/repomd.xml":             "repository: https://a.test/el9, format: rpm",
		"https://a.test/keys/archive.gpg":                    "key_of: https://a.test/keys",
		"https://a.test/t.tar.gz.asc":                        "path: LOCAL/t.tar.gz.asc",
		"https://a.test/tool.sha512":                         "checksum_of: tool",
		"https://a.test/v1/SHA256SUMS":                       "checksum_of: *",
		"https://a.test/release/stable.txt":                  "text: v1.0.0",
		"https://a.test/net.yaml?token=1":                    "url: https://a.test/net.yaml, text",
		"https://a.test/log_tool-2.3.1.linux-amd64.tar.gz":   "name: log_tool,",
		"https://get.a.test/":                                "name: install,",
		"https://a.test/x.git/info/refs?service=upload-pack": "git: [{url: https://a.test/x.git,",
	} {
		in := For([]evidence.Miss{{URL: url}, {URL: url}})
		line, err := Line(in)
		if err != nil || !strings.Contains(strings.NewReplacer(`"`, "", "'", "").Replace(line), want) {
			t.Errorf("%s gave %s (%v), want %s", url, line, err, want)
		}
		block, _ := YAML(in)
		for _, pasted := range []string{line, block} {
			if _, err := scenario.Parse([]byte("version: 1\nnodes: [{name: a}]\nsteps: []\n"+pasted), "it.yaml"); err != nil {
				t.Errorf("%s gave YAML that cannot be pasted: %v", url, err)
			}
		}
	}
}
