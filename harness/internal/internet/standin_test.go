package internet

import (
	"archive/tar"
	"archive/zip"
	"compress/bzip2"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/proxygate/proxygate/harness/internal/wire/launcher"
	"github.com/proxygate/proxygate/harness/scenario"
)

const release = "https://dl.test/v1/"

func membersOfTar(r io.Reader) (members []string) {
	archive := tar.NewReader(r)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		members = append(members, fmt.Sprintf("%s %o", header.Name, header.Mode))
	}
	return members
}

func TestStandInsComePackedAsTheirURLSays(t *testing.T) {
	archives := []string{release + "kit.tar", release + "kit.tgz", release + "kit.tar.xz", release + "kit.tar.zst", release + "kit.tar.bz2", release + "kit.zip"}
	w := newWorld(t, scenario.Internet{StandIns: []scenario.StandIn{
		{Name: "tool", Client: "curl", URL: []string{"https://dl.test/*/tool", release + "tool.gz"}},
		{Name: "server", URL: archives, File: "bin/server", Beside: map[string]string{"server.service": "[Service]"}},
		{Name: "ctl", URL: archives},
	}}, nil)
	body := func(name string) *strings.Reader { return strings.NewReader(w.get(release + name)) }
	if got := launcher.ClientOf(body("tool")); got != "curl" {
		t.Errorf("the bare file is a launcher for %q, want curl", got)
	}
	if got := must(io.ReadAll(must(gzip.NewReader(body("tool.gz"))))); string(got) != w.get(release+"tool") {
		t.Errorf("tool.gz holds %q", got)
	}
	want := []string{"bin/ 755", "bin/server 755", "ctl 755", "server.service 644"}
	for name, r := range map[string]io.Reader{
		"tar": body("kit.tar"), "tgz": must(gzip.NewReader(body("kit.tgz"))),
		"xz": must(xz.NewReader(body("kit.tar.xz"))), "zst": must(zstd.NewReader(body("kit.tar.zst"))), "bz2": bzip2.NewReader(body("kit.tar.bz2")),
	} {
		if got := membersOfTar(r); !slices.Equal(got, want) {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	var got []string
	for _, member := range must(zip.NewReader(body("kit.zip"), body("kit.zip").Size())).File {
		got = append(got, fmt.Sprintf("%s %o", member.Name, member.Mode()))
	}
	if !slices.Equal(got, want[1:]) {
		t.Errorf("the zip holds %q, want %q", got, want[1:])
	}
}

func TestWhatCannotBePackedIsRefused(t *testing.T) {
	for want, standIns := range map[string][]scenario.StandIn{
		"only an archive": {{Name: "a", URL: []string{release + "a"}}, {Name: "b", URL: []string{release + "a"}}},
	} {
		if _, err := standInFiles(standIns); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestChecksumsAreGenerated(t *testing.T) {
	w := newWorld(t, scenario.Internet{
		StandIns: []scenario.StandIn{{Name: "tool", URL: []string{"https://dl.test/*/tool", "https://dl.test/any/tool-*"}}},
		Files: []scenario.File{
			{URL: release + "notes", Path: tempFile(t, []byte("notes"))},
			{URL: "https://dl.test/own/*.sha256", Text: "mine"},
			{URL: release + "all", ChecksumOf: "*"},
			{URL: "https://sums.test/one", ChecksumOf: release + "notes", Text: "SHA512 ({name}) = {sha512}"},
			{URL: "https://sums.test/none", ChecksumOf: release + "nothing"},
		},
	}, nil)
	tool := fmt.Sprintf("%x", sha256.Sum256([]byte(w.get(release+"tool"))))
	for url, want := range map[string]string{
		release + "tool.sha256":               tool + "\n",
		release + "tool.sha256sum":            tool + "  tool\n",
		release + "SHA256SUMS":                tool + "  tool\n",
		release + "sha256sum-amd64.txt":       tool + "  tool\n",
		release + "tool_1.2.3_checksums.txt":  tool + "  tool\n",
		"https://dl.test/any/tool-1.2.sha256": tool + "\n",
		"https://dl.test/own/tool.sha256":     "mine",
		release + "all":                       fmt.Sprintf("%x  notes\n%s  tool\n", sha256.Sum256([]byte("notes")), tool),
		"https://sums.test/one":               fmt.Sprintf("SHA512 (notes) = %x\n", sha512.Sum512([]byte("notes"))),
	} {
		if got := w.get(url); got != want {
			t.Errorf("%s is %q, want %q", url, got, want)
		}
	}
	w.expectMisses(release+"notes.sha256", release+"SHA256SUMS.sig", "https://other.test/SHA256SUMS", "https://sums.test/none")
}
