package internet

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/proxygate/proxygate/harness/scenario"
)

// A .deb is an ar archive: see deb(5).
const (
	arMagic      = "!<arch>\n"
	arHeaderSize = 60
	maxControl   = 1 << 20
)

type deb struct {
	control  string // with no final newline
	filename string // within the repository
	path     string // of a real package
	build    func() ([]byte, error)
}

func newDeb(p scenario.Package) (*deb, error) {
	d := &deb{path: p.Path}
	if p.Path != "" {
		if err := checkFile(p.Path); err != nil {
			return nil, err
		}
		f, err := os.Open(p.Path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		if d.control, err = readControl(bufio.NewReader(f)); err != nil {
			return nil, fmt.Errorf("%s is not a Debian package: %w", p.Path, err)
		}
	} else {
		if err := checkGenerated(p); err != nil {
			return nil, err
		}
		d.control = fmt.Sprintf("Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: proxygate lab <repository@lab.test>\n"+
			"Section: misc\nPriority: optional\nDescription: package generated for a proxygate scenario", p.Name, p.Version)
		if len(p.Depends) > 0 {
			d.control += "\nDepends: " + strings.Join(p.Depends, ", ")
		}
		d.build = sync.OnceValues(func() ([]byte, error) { return buildDeb(d.control, p) })
	}
	d.filename = "pool/" + debName(d.control)
	return d, nil
}

func debName(control string) string {
	// apt would have to escape an epoch's colon.
	version := strings.ReplaceAll(controlField(control, "Version"), ":", "_")
	return fmt.Sprintf("%s_%s_%s.deb", controlField(control, "Package"), version, controlField(control, "Architecture"))
}

func (d *deb) handler() (http.Handler, error) {
	if d.path != "" {
		return fromDisk(d.path, 0, -1)
	}
	return generated(d.build())
}

// stanza is the package's paragraph in the Packages index.
func (d *deb) stanza() ([]byte, error) {
	var content io.Reader
	if d.path != "" {
		f, err := os.Open(d.path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		content = f
	} else {
		data, err := d.build()
		if err != nil {
			return nil, err
		}
		content = bytes.NewReader(data)
	}
	hash := sha256.New()
	size, err := io.Copy(hash, content)
	return indexStanza(d.control, d.filename, size, hash.Sum(nil)), err
}

func indexStanza(control, filename string, size int64, sha256 []byte) []byte {
	return fmt.Appendf(nil, "%s\nFilename: %s\nSize: %d\nSHA256: %x\n\n", control, filename, size, sha256)
}

func arHeader(name string, size int64) string {
	return fmt.Sprintf("%-16s%-12d%-6d%-6d%-8s%-10d`\n", name, builtAt.Unix(), 0, 0, "100644", size)
}

func buildDeb(control string, p scenario.Package) ([]byte, error) {
	controlFiles := map[string]string{"/control": control + "\n"}
	for name, script := range maintainerScripts(p) {
		controlFiles["/"+name] = script
	}
	controlTar, err := tarOf(controlFiles, "./")
	if err != nil {
		return nil, err
	}
	dataTar, err := tarOf(filesOf(p), "./")
	if err != nil {
		return nil, err
	}
	out := []byte(arMagic)
	member := func(name string, data []byte) {
		out = fmt.Appendf(out, "%s%s", arHeader(name, int64(len(data))), data)
		if len(data)%2 == 1 {
			out = append(out, '\n')
		}
	}
	member("debian-binary", []byte("2.0\n"))
	member("control.tar.gz", gzipped(controlTar))
	member("data.tar.gz", gzipped(dataTar))
	return out, nil
}

// tarOf archives files, given by absolute path, each after the folders that lead to it: dpkg makes none by itself.
// Every member's name starts with root, which is "./" in a package and empty in a release's archive.
func tarOf(files map[string]string, root string) ([]byte, error) {
	headers, contents := map[string]*tar.Header{}, map[string]string{}
	if root != "" {
		headers[root] = &tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}
	}
	for name, content := range files {
		name = path.Clean(name)
		headers[root+name[1:]] = &tar.Header{Typeflag: tar.TypeReg, Mode: int64(modeOf(content)), Size: int64(len(content))}
		contents[root+name[1:]] = content
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			headers[root+dir[1:]+"/"] = &tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}
		}
	}
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		header := headers[name]
		// GNU's format, because dpkg does not read PAX headers.
		header.Name, header.ModTime, header.Uname, header.Gname, header.Format = name, builtAt, "root", "root", tar.FormatGNU
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(w, contents[name]); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

// readControl returns a package's control file, which has a name, a version and an architecture.
func readControl(r io.Reader) (string, error) {
	magic := make([]byte, len(arMagic))
	if _, err := io.ReadFull(r, magic); err != nil || string(magic) != arMagic {
		return "", errors.New("it is not an ar archive")
	}
	for {
		var header [arHeaderSize]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return "", errors.New("it has no control.tar")
		}
		size, err := strconv.ParseUint(strings.TrimSpace(string(header[48:58])), 10, 63)
		if err != nil {
			return "", errors.New("an archive member has no size")
		}
		if suffix, ok := strings.CutPrefix(strings.TrimRight(string(header[:16]), " /"), "control.tar"); ok {
			return controlIn(io.LimitReader(r, int64(size)), suffix)
		}
		if _, err := io.CopyN(io.Discard, r, int64(size+size%2)); err != nil {
			return "", errors.New("it is cut short")
		}
	}
}

func controlIn(r io.Reader, compression string) (control string, err error) {
	switch compression {
	case "":
	case ".gz":
		r, err = gzip.NewReader(r)
	case ".xz":
		r, err = xz.NewReader(r)
	case ".zst":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1)); err == nil {
			defer decoder.Close()
		}
		r = decoder
	default:
		err = errors.New("unknown compression")
	}
	if err != nil {
		return "", fmt.Errorf("control.tar%s: %w", compression, err)
	}
	archive := tar.NewReader(r)
	for {
		header, err := archive.Next()
		if err != nil {
			return "", fmt.Errorf("looking for its control file: %w", err)
		}
		if path.Clean(header.Name) == "control" {
			break
		}
	}
	data, err := io.ReadAll(io.LimitReader(archive, maxControl))
	if err != nil {
		return "", err
	}
	control = strings.TrimSpace(string(data))
	for _, name := range []string{"Package", "Version", "Architecture"} {
		if controlField(control, name) == "" {
			return "", fmt.Errorf("its control file has no %s", name)
		}
	}
	return control, nil
}

func controlField(control, name string) string {
	for line := range strings.Lines(control) {
		if key, value, _ := strings.Cut(line, ":"); strings.EqualFold(key, name) {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
