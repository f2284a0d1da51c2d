// Package tarball moves files into containers as tar streams.
package tarball

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// maxEntries stops a copy that took in far more than was meant, such as a home folder.
const maxEntries = 200_000

// Entry is something to put at the absolute path To: the local file or folder From, or else Data.
//
// A symbolic link below From leads to the same content in the container as it does here. What it points to is copied
// in its place, unless that is part of the copy already. A link to nothing, or to a device, is kept as it is written.
type Entry struct {
	To   string
	From string
	Data []byte
	// Link, if set, makes the entry a symbolic link to this path in the container.
	Link string
	// Mode, if set, replaces a file's permissions. Data's default is 0644.
	Mode fs.FileMode
	// Skip leaves out a path below From, and all below it.
	Skip func(path string) bool
}

// Pack streams the entries as a tar archive. Closing the reader stops it.
func Pack(entries ...Entry) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		archive := tar.NewWriter(writer)
		for _, entry := range entries {
			p := packer{Writer: archive, entry: entry, folders: map[string]string{}}
			if err := p.pack(); err != nil {
				writer.CloseWithError(err)
				return
			}
		}
		writer.CloseWithError(archive.Close())
	}()
	return reader
}

// packer writes one entry.
type packer struct {
	*tar.Writer
	entry Entry
	count int
	// folders maps the real path of From, and of each linked folder, to its place in the container.
	folders map[string]string
}

func (p *packer) pack() error {
	entry := p.entry
	if entry.Link != "" {
		return p.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: entry.To[1:], Linkname: entry.Link, Mode: 0o777})
	}
	if entry.From == "" {
		header := &tar.Header{Name: entry.To[1:], Mode: int64(cmp.Or(entry.Mode, 0o644)), Size: int64(len(entry.Data)), ModTime: time.Now()}
		if err := p.WriteHeader(header); err != nil {
			return err
		}
		_, err := p.Write(entry.Data)
		return err
	}
	info, err := os.Stat(entry.From)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		// A file is opened by the name given, which /proc/self/exe needs.
		return p.addFile(entry.From, entry.To, info)
	}
	root, err := realPath(entry.From)
	if err != nil {
		return err
	}
	return p.addFolder(root, entry.To)
}

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func (p *packer) skips(local string) bool { return p.entry.Skip != nil && p.entry.Skip(local) }

func (p *packer) addFolder(root, to string) error {
	// A linked folder, such as the project's parent, may hold much that the user cannot read and the project does not use.
	linked := len(p.folders) > 0
	p.folders[root] = to
	return filepath.WalkDir(root, func(local string, d fs.DirEntry, err error) error {
		if err == nil {
			err = p.addPath(local, path.Join(to, filepath.ToSlash(strings.TrimPrefix(local, root))), d, local == root)
		}
		if linked && errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
}

func (p *packer) addPath(local, to string, d fs.DirEntry, isRoot bool) error {
	if !isRoot && p.skips(local) {
		if d.IsDir() {
			return fs.SkipDir
		}
		return nil
	}
	if p.count++; p.count > maxEntries {
		return fmt.Errorf("%s holds more than %d files", p.entry.From, maxEntries)
	}
	if place, copied := p.folders[local]; copied && !isRoot {
		return cmp.Or(p.addLinkTo(place, to), fs.SkipDir)
	}
	info, err := d.Info()
	switch {
	case err != nil:
		return err
	case d.IsDir():
		return p.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "." + to, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()})
	case d.Type() == fs.ModeSymlink:
		return p.followLink(local, to)
	}
	return p.addFile(local, to, info)
}

func (p *packer) followLink(local, to string) error {
	text, err := os.Readlink(local)
	if err != nil {
		return err
	}
	target, _ := filepath.EvalSymlinks(local) // for a link to nothing, Stat fails too
	info, err := os.Stat(target)
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return p.addLink(text, to)
	}
	if place, copied := p.placeOf(target); copied {
		return p.addLinkTo(place, to)
	}
	if info.IsDir() {
		err = p.addFolder(target, to)
	} else if err = p.addFile(target, to, info); errors.Is(err, fs.ErrPermission) {
		return p.addLink(text, to)
	}
	if err != nil {
		return fmt.Errorf("following the link %s to %s: %w", local, target, err)
	}
	return nil
}

// placeOf says where a real path is in the container, if it is part of a folder that is copied.
func (p *packer) placeOf(target string) (string, bool) {
	for dir := target; ; dir = filepath.Dir(dir) {
		if to, ok := p.folders[dir]; ok {
			return path.Join(to, filepath.ToSlash(strings.TrimPrefix(target, dir))), true
		}
		if dir == filepath.Dir(dir) || p.skips(dir) {
			return "", false
		}
	}
}

// addLinkTo writes a relative link, which stays right if a playbook moves the whole folder.
func (p *packer) addLinkTo(place, to string) error {
	text, err := filepath.Rel(path.Dir(to), place)
	if err != nil {
		return err
	}
	return p.addLink(filepath.ToSlash(text), to)
}

func (p *packer) addLink(text, to string) error {
	return p.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: to[1:], Linkname: text, Mode: 0o777})
}

func (p *packer) addFile(local, to string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	header := &tar.Header{Name: to[1:], Mode: int64(cmp.Or(p.entry.Mode, info.Mode().Perm())), Size: info.Size(), ModTime: info.ModTime()}
	if err := p.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(p, file, header.Size)
	return err
}
