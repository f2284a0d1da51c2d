package internet

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/proxygate/proxygate/harness/scenario"
)

const realControl = "Package: real\nVersion: 2:1.0+b1\nArchitecture: amd64\nDepends: libc6\nDescription: one\n Version: not a field"

func debWith(member string, controlTar []byte) []byte {
	return fmt.Appendf(nil, "%s%-48s%-10d`\n2.0\n%-48s%-10d`\n%s", arMagic, "debian-binary/", 4, member, len(controlTar), controlTar)
}

func controlTar() []byte { return must(tarOf(map[string]string{"/control": realControl + "\n"}, "./")) }

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// TestApt follows the chain of trust as apt does, from the key to each package.
func TestApt(t *testing.T) {
	const base = "http://deb.example.test/debian"
	w := newWorld(t, scenario.Internet{Packages: []scenario.Package{
		{Repository: base, Name: "hello", Files: map[string]string{"/usr/bin/hello": "#!/bin/sh\n"}},
		{Repository: base + "/", Path: tempFile(t, debWith("control.tar", controlTar()))},
		{Repository: base + "/empty"},
	}}, nil)
	keys := must(openpgp.ReadKeyRing(bytes.NewReader(w.AptKey())))
	armoured := must(openpgp.ReadArmoredKeyRing(strings.NewReader(w.get(base + "/key.asc"))))
	if w.get(base+"/key.gpg") != string(w.AptKey()) {
		t.Error("key.gpg is another key")
	}
	strangers := must(newAptKey())

	for _, c := range []struct {
		base, dir, index string
		want             []string
	}{
		{base, "/dists/anything/", "main/binary-arm64/Packages", []string{"hello 1.0", "real 2:1.0+b1"}},
		{base, "/dists/a/updates/", "stable/binary-amd64/Packages", []string{"hello 1.0", "real 2:1.0+b1"}},
		{base, "/./", "Packages", []string{"hello 1.0", "real 2:1.0+b1"}},
		{base + "/empty", "/dists/trixie/", "main/binary-amd64/Packages", nil},
	} {
		dir := c.base + c.dir
		signed := func() *clearsign.Block {
			block, _ := clearsign.Decode([]byte(w.get(dir + "InRelease")))
			return block
		}
		if _, err := signed().VerifySignature(keys, nil); err != nil {
			t.Errorf("%sInRelease: %v", dir, err)
		}
		if _, err := signed().VerifySignature(openpgp.EntityList{strangers.entity}, nil); err == nil {
			t.Error("another run's key verifies this run's repository")
		}
		if _, err := openpgp.CheckArmoredDetachedSignature(armoured, strings.NewReader(w.get(dir+"Release")), strings.NewReader(w.get(dir+"Release.gpg")), nil); err != nil {
			t.Errorf("%sRelease.gpg: %v", dir, err)
		}
		index := w.get(dir + c.index)
		if line := fmt.Sprintf(" %s %d %s\n", sum(index), len(index), c.index); !bytes.Contains(signed().Plaintext, []byte(line)) {
			t.Errorf("%sInRelease lacks %q", dir, line)
		}
		var got []string
		for stanza := range strings.SplitSeq(index, "\n\n") {
			if stanza == "" {
				continue
			}
			got = append(got, controlField(stanza, "Package")+" "+controlField(stanza, "Version"))
			data := w.get(c.base + "/" + controlField(stanza, "Filename"))
			if sum(data) != controlField(stanza, "SHA256") || strconv.Itoa(len(data)) != controlField(stanza, "Size") ||
				!strings.HasPrefix(stanza, must(readControl(strings.NewReader(data)))) {
				t.Errorf("the package is not what this describes:\n%s", stanza)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s lists %q", dir, got)
		}
	}
	w.expectNotFound(base+"/dists/a/main/i18n/Translation-en.xz", base+"/dists/a/main/binary-amd64/Packages.xz", base+"/./Sources.gz")
	w.expectEvents()
	w.expectMisses(base+"/pool/other_1.0_all.deb", base+"-security/dists/a/InRelease")
}

func TestTarOf(t *testing.T) {
	archive := tar.NewReader(bytes.NewReader(must(tarOf(map[string]string{"/usr/bin/run": "#!/bin/sh", "/usr//read": "text"}, "./"))))
	var got []string
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		got = append(got, fmt.Sprintf("%s %o %s", header.Name, header.Mode, must(io.ReadAll(archive))))
	}
	if want := []string{"./ 755 ", "./usr/ 755 ", "./usr/bin/ 755 ", "./usr/bin/run 755 #!/bin/sh", "./usr/read 644 text"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestReadControl(t *testing.T) {
	var packed bytes.Buffer
	writer := must(xz.NewWriter(&packed))
	must(writer.Write(controlTar()))
	writer.Close()
	for member, data := range map[string][]byte{
		"control.tar.gz": gzipped(controlTar()), "control.tar.xz": packed.Bytes(), "control.tar.zst": must(zstd.NewWriter(nil)).EncodeAll(controlTar(), nil),
	} {
		if got, err := readControl(bytes.NewReader(debWith(member, data))); got != realControl {
			t.Errorf("%s: %q, %v", member, got, err)
		}
		if _, err := readControl(bytes.NewReader(debWith(member, data[:20]))); err == nil {
			t.Errorf("%s, cut short, was accepted", member)
		}
	}
}

func FuzzReadControl(f *testing.F) {
	f.Add(debWith("control.tar", controlTar()))
	f.Add(must(buildDeb(realControl, scenario.Package{})))
	f.Add([]byte(arMagic))
	f.Fuzz(func(t *testing.T, data []byte) {
		if control, err := readControl(bytes.NewReader(data)); err == nil && controlField(control, "Package") == "" {
			t.Errorf("accepted %q", control)
		}
	})
}

// TestRPM follows the chain of trust as dnf does.
func TestRPM(t *testing.T) {
	const root = "https://rpm.example.test/el"
	const base = root + "/9/x86_64/"
	w := newWorld(t, scenario.Internet{Packages: []scenario.Package{
		{Repository: root, Format: "rpm", Name: "hello", Files: map[string]string{"/etc/a&b": "text"}},
		{Repository: root, Format: "rpm", Name: "meta", Version: "2:3.1-4.el9"},
	}}, nil)
	type item struct {
		Name     string `xml:"name"`
		Checksum string `xml:"checksum"`
		Location struct {
			Href string `xml:"href,attr"`
		} `xml:"location"`
		Version struct {
			Epoch string `xml:"epoch,attr"`
		} `xml:"version"`
		Files []string `xml:"format>file"`
	}
	var index struct {
		Data     []item `xml:"data"`
		Packages []item `xml:"package"`
	}
	fetch := func(i item) string {
		data := w.get(base + i.Location.Href)
		if sum(data) != i.Checksum {
			t.Errorf("%s has another checksum", i.Location.Href)
		}
		return data
	}
	repomd := w.get(base + "repodata/repomd.xml")
	keys := must(openpgp.ReadArmoredKeyRing(strings.NewReader(w.get(root + "/key.asc"))))
	must(openpgp.CheckArmoredDetachedSignature(keys, strings.NewReader(repomd), strings.NewReader(w.get(base+"repodata/repomd.xml.asc")), nil))
	if err := xml.Unmarshal([]byte(repomd), &index); err != nil || len(index.Data) != 2 {
		t.Fatalf("%v in %s", err, repomd)
	}
	fetch(index.Data[1])
	if err := xml.NewDecoder(must(gzip.NewReader(strings.NewReader(fetch(index.Data[0]))))).Decode(&index); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range index.Packages {
		got = append(got, fmt.Sprintf("%s %s %s %v %x", p.Name, p.Version.Epoch, p.Location.Href, p.Files, fetch(p)[:4]))
	}
	want := []string{"hello 0 Packages/hello-1.0-1.noarch.rpm [/etc/a&b] edabeedb", "meta 2 Packages/meta-3.1-4.el9.noarch.rpm [] edabeedb"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	w.expectNotFound(base + ".treeinfo")
	w.expectEvents()
	w.expectMisses(base + "Packages/other-1.0-1.noarch.rpm")
}
