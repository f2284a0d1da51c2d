package internet

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/scenario"
)

const toolControl = "Package: tool\nArchitecture: amd64\nMulti-Arch: same\nVersion: 1:2.0\nDescription: a tool\n in two lines"

// imageWithTool is a file system with merged /usr, in which one package is installed and one has been removed.
func imageWithTool(containerCreated time.Time) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	add := func(kind byte, name, text string, mode int64) {
		header := &tar.Header{Typeflag: kind, Name: name, Mode: mode, ModTime: builtAt.Add(time.Hour)}
		switch kind {
		case tar.TypeReg:
			header.Size = int64(len(text))
		case tar.TypeDir:
			header.ModTime = containerCreated
		default:
			header.Linkname, text = text, ""
		}
		_ = must(0, w.WriteHeader(header))
		_ = must(io.WriteString(w, text))
	}
	add(tar.TypeSymlink, "bin", "usr/bin", 0o777)
	add(tar.TypeDir, "etc/", "", 0o755)
	add(tar.TypeReg, "etc/tool.conf", "theirs", 0o644)
	add(tar.TypeReg, "etc/tool.conf.distrib", "ours", 0o644)
	add(tar.TypeReg, "usr/bin/tool", "program", 0o4755)
	add(tar.TypeLink, "usr/bin/twin", "usr/bin/tool", 0o4755)
	add(tar.TypeSymlink, "usr/bin/alias", "tool", 0o777)
	add(tar.TypeReg, "var/lib/dpkg/diversions", "/etc/tool.conf\n/etc/tool.conf.distrib\nother\n", 0o644)
	add(tar.TypeReg, "var/lib/dpkg/info/tool:amd64.postinst", "#!/bin/sh\n", 0o755)
	add(tar.TypeReg, "var/lib/dpkg/info/tool:amd64.list", "/.\n/bin\n/bin/tool\n/bin/twin\n/bin/alias\n/etc\n/etc/tool.conf\n/etc/excluded\n", 0o644)
	add(tar.TypeReg, "var/lib/dpkg/status", "Package: gone\nStatus: deinstall ok config-files\nVersion: 1\n\n"+
		strings.Replace(toolControl, "\nDescription", "\nStatus: install ok installed\nConffiles:\n /etc/tool.conf 0123\nDescription", 1)+"\n\n", 0o644)
	_ = must(0, w.Close())
	return out.Bytes()
}

// debContents describes each file in a package's uncompressed archives.
func debContents(deb string) (files []string) {
	for rest := deb[len(arMagic):]; rest != ""; {
		var name string
		var size int
		_ = must(fmt.Sscan(rest[:16]+" "+rest[48:58], &name, &size))
		archive := tar.NewReader(strings.NewReader(rest[arHeaderSize : arHeaderSize+size]))
		for path.Ext(name) == ".tar" {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			files = append(files, fmt.Sprintf("%s %c %o %s%s", must(header, err).Name, header.Typeflag, header.Mode, header.Linkname, must(io.ReadAll(archive))))
		}
		rest = rest[arHeaderSize+size:]
	}
	return files
}

func TestDistributionServesTheImagesPackagesAndTheScenarios(t *testing.T) {
	exports, cache := 0, t.TempDir()
	start := func() *world {
		repositories := &ImageRepositories{CacheDir: cache, Export: func(string) (io.ReadCloser, error) {
			exports++
			return io.NopCloser(bytes.NewReader(imageWithTool(builtAt.AddDate(0, 0, exports)))), nil
		}}
		t.Cleanup(repositories.Close)
		return newWorldWith(t, Config{
			Internet: scenario.Internet{Packages: []scenario.Package{{Repository: DistributionApt, Name: "extra"}}},
			ImageFile: func(_ context.Context, _, name string) (io.ReadCloser, error) {
				file, err := repositories.Open("sha256:abc", name)
				return io.NopCloser(file), err
			},
		})
	}
	const indexURL = DistributionApt + "/n1/dists/bookworm/main/binary-amd64/Packages"
	w := start()
	if w.get(DistributionRPM + "/repodata/repomd.xml"); exports != 0 {
		t.Error("the image was read before apt asked for anything")
	}
	index := w.get(indexURL)
	stanzas := strings.Split(strings.TrimSpace(index), "\n\n")
	if len(stanzas) != 2 || controlField(stanzas[0], "Package") != "extra" || !strings.HasPrefix(stanzas[1], toolControl+"\nFilename: ") {
		t.Fatalf("the index is\n%s", index)
	}
	if !strings.Contains(w.get(DistributionApt+"/n1/dists/bookworm/InRelease"), sum(index)) {
		t.Error("InRelease does not list this index")
	}

	w = start()
	if w.get(indexURL) != index || exports != 1 {
		t.Errorf("a second run has another index, or read the image for it (%d exports)", exports)
	}
	var deb string
	for _, stanza := range stanzas {
		if deb = w.get(DistributionApt + "/n1/" + controlField(stanza, "Filename")); sum(deb) != controlField(stanza, "SHA256") {
			t.Errorf("%s does not have the checksum in the index", controlField(stanza, "Filename"))
		}
	}
	if diff := cmp.Diff([]string{
		"./control 0 644 " + toolControl + "\n", "./postinst 0 755 #!/bin/sh\n",
		"./ 5 755 ", "./bin 5 755 ", "./bin/tool 0 4755 program", "./bin/twin 0 4755 program", "./bin/alias 2 777 tool",
		"./etc 5 755 ", "./etc/tool.conf 0 644 ours",
	}, debContents(deb)); diff != "" {
		t.Error(diff)
	}
	const absent = DistributionApt + "/n1/pool/image/other_1_all.deb"
	if got := w.ask("GET", absent); got.status != 404 || !cmp.Equal(w.events, []string{"miss " + absent}) {
		t.Errorf("got %+v and the events %q", got, w.events)
	}
}

func TestDistributionReportsAnImageThatCannotBeRead(t *testing.T) {
	w := newWorldWith(t, Config{ImageFile: func(context.Context, string, string) (io.ReadCloser, error) {
		return nil, errors.New("the engine is gone")
	}})
	const url = DistributionApt + "/n1/dists/bookworm/InRelease"
	if got := w.ask("GET", url); got.status != 502 || !strings.Contains(got.body, "the engine is gone") || !cmp.Equal(w.events, []string{"failed " + url}) {
		t.Errorf("got %+v and the events %q", got, w.events)
	}
}
