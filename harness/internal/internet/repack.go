package internet

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// controlFiles are the files of a package's control archive that dpkg keeps in /var/lib/dpkg/info.
var controlFiles = []string{"conffiles", "config", "md5sums", "postinst", "postrm", "preinst", "prerm", "shlibs", "symbols", "templates", "triggers"}

// installedPackages makes Debian packages again from what dpkg has installed in a file system.
// The same file system always gives the same bytes.
type installedPackages struct {
	root *rootFS
	// controls has each package's control file, in the order of dpkg's database.
	controls []string
	// diversions has, by the path that a package gives a file, where dpkg has put it instead.
	diversions map[string]diversion
}

type diversion struct{ to, exceptFor string }

func readInstalled(root *rootFS) (*installedPackages, error) {
	status, statusErr := root.text("/var/lib/dpkg/status")
	diversions, diversionsErr := root.text("/var/lib/dpkg/diversions")
	if err := errors.Join(statusErr, diversionsErr); err != nil {
		return nil, err
	}
	p := &installedPackages{root: root, diversions: map[string]diversion{}}
	for stanza := range strings.SplitSeq(status, "\n\n") {
		if strings.HasSuffix(controlField(stanza, "Status"), " installed") {
			p.controls = append(p.controls, withoutFields(stanza, "Status", "Conffiles", "Config-Version"))
		}
	}
	for lines := range slices.Chunk(strings.Split(diversions, "\n"), 3) {
		if len(lines) == 3 {
			p.diversions[lines[0]] = diversion{lines[1], lines[2]}
		}
	}
	return p, nil
}

// withoutFields removes fields from a stanza, with their continuation lines.
func withoutFields(stanza string, names ...string) string {
	var kept strings.Builder
	drop := false
	for line := range strings.Lines(stanza) {
		if name, _, _ := strings.Cut(line, ":"); line[0] != ' ' && line[0] != '\t' {
			drop = slices.Contains(names, name)
		}
		if !drop {
			kept.WriteString(line)
		}
	}
	return strings.Trim(kept.String(), "\n")
}

// index returns the Packages file.
func (p *installedPackages) index() ([]byte, error) {
	var index []byte
	buffer := make([]byte, 256<<10)
	for _, control := range p.controls {
		content, err := p.repack(control)
		if err != nil {
			return nil, err
		}
		hash := sha256.New()
		size, err := io.CopyBuffer(hash, content, buffer)
		if err != nil {
			return nil, err
		}
		index = append(index, indexStanza(control, imagePool+debName(control), size, hash.Sum(nil))...)
	}
	return index, nil
}

// open returns the package that the index lists under filename.
func (p *installedPackages) open(filename string) (io.Reader, error) {
	for _, control := range p.controls {
		if imagePool+debName(control) == filename {
			return p.repack(control)
		}
	}
	return nil, fmt.Errorf("the image has no package %s", path.Base(filename))
}

// repack does not compress: that would take far longer than the download does.
func (p *installedPackages) repack(control string) (io.Reader, error) {
	name := controlField(control, "Package")
	info := "/var/lib/dpkg/info/" + name + "."
	if controlField(control, "Multi-Arch") == "same" {
		info = "/var/lib/dpkg/info/" + name + ":" + controlField(control, "Architecture") + "."
	}
	var controlTar, dataTar tarStream
	controlTar.add(tar.Header{Typeflag: tar.TypeReg, Name: "./control", Mode: 0o644, Size: int64(len(control) + 1), ModTime: builtAt}, strings.NewReader(control+"\n"))
	for _, file := range controlFiles {
		if entry, ok := p.root.lstat(info + file); ok {
			controlTar.add(debHeader("/"+file, entry), p.root.open(entry))
		}
	}
	list, err := p.root.text(info + "list")
	if err != nil {
		return nil, err
	}
	p.addFiles(&dataTar, name, strings.Split(list, "\n"))
	if err := errors.Join(controlTar.finish(), dataTar.finish()); err != nil {
		return nil, fmt.Errorf("repack %s: %w", name, err)
	}
	// A tar archive's size is even, so no member needs padding.
	return io.MultiReader(
		strings.NewReader(arMagic+arHeader("debian-binary", 4)+"2.0\n"+arHeader("control.tar", controlTar.size)), io.MultiReader(controlTar.parts...),
		strings.NewReader(arHeader("data.tar", dataTar.size)), io.MultiReader(dataTar.parts...),
	), nil
}

// addFiles leaves out the files that the image lacks, such as manual pages.
func (p *installedPackages) addFiles(data *tarStream, owner string, names []string) {
	folders := map[string]bool{}
	for _, name := range names {
		folders[path.Dir(name)] = true
	}
	for _, name := range names {
		if !path.IsAbs(name) {
			continue
		}
		at := name
		if d, ok := p.diversions[name]; ok && d.exceptFor != owner {
			at = d.to
		}
		entry, ok := p.root.lstat(at)
		switch {
		case name == "/." || folders[name] && (!ok || entry.Typeflag != tar.TypeDir):
			// What the package has as the folder /bin may be a link to usr/bin in the image.
			data.add(tar.Header{Typeflag: tar.TypeDir, Name: "." + path.Clean(name), Mode: 0o755, ModTime: builtAt}, nil)
		case ok:
			data.add(debHeader(name, entry), p.root.open(entry))
		}
	}
}

func debHeader(name string, entry rootEntry) tar.Header {
	header := tar.Header{
		Typeflag: entry.Typeflag, Name: "." + name, Linkname: entry.Linkname, Size: entry.Size,
		Mode: entry.Mode & 0o7777, Uid: entry.Uid, Gid: entry.Gid, ModTime: builtAt,
	}
	// Python's compiled files depend on the time of their source. A folder's time differs from container to container.
	if entry.Typeflag == tar.TypeReg {
		header.ModTime = entry.ModTime
	}
	return header
}

// tarStream is a tar archive whose size is known before any file's content has been read.
type tarStream struct {
	parts []io.Reader
	size  int64
	err   error
}

const tarBlock = 512

func (t *tarStream) add(header tar.Header, content io.Reader) {
	header.Format = tar.FormatGNU // dpkg does not read PAX headers.
	var encoded bytes.Buffer
	t.err = errors.Join(t.err, tar.NewWriter(&encoded).WriteHeader(&header))
	t.append(&encoded, int64(encoded.Len()))
	if header.Size > 0 {
		t.append(content, header.Size)
		t.pad(-header.Size & (tarBlock - 1))
	}
}

func (t *tarStream) finish() error {
	t.pad(2 * tarBlock)
	return t.err
}

func (t *tarStream) pad(size int64) { t.append(bytes.NewReader(make([]byte, size)), size) }

func (t *tarStream) append(part io.Reader, size int64) {
	t.parts, t.size = append(t.parts, part), t.size+size
}
