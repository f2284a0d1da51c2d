package internet

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path"
)

// maxLinks is how many symbolic links one path may pass through, as on Linux.
const maxLinks = 40

// rootFS is an image's file system, read in place from a tar archive in a temporary file.
type rootFS struct {
	file    *os.File
	entries map[string]rootEntry // by absolute path
}

type rootEntry struct {
	*tar.Header
	offset int64
}

// newRootFS copies an archive to a temporary file. The file has no name, so not even a killed process leaves it behind.
func newRootFS(archive io.Reader) (_ *rootFS, err error) {
	file, err := os.CreateTemp("", "proxygate-image-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = file.Close()
		}
	}()
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}
	size, err := io.Copy(file, archive)
	if err != nil {
		return nil, err
	}
	root := &rootFS{file: file, entries: map[string]rootEntry{}}
	section := io.NewSectionReader(file, 0, size)
	for reader := tar.NewReader(section); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, err
		}
		offset, _ := section.Seek(0, io.SeekCurrent) // A section can always tell its position.
		entry := rootEntry{header, offset}
		if first, ok := root.entries[path.Join("/", header.Linkname)]; ok && header.Typeflag == tar.TypeLink {
			entry = first
		}
		root.entries[path.Join("/", header.Name)] = entry
	}
}

// lstat finds a file by its absolute path. It follows links among the folders, such as /bin to usr/bin, but not a last one.
func (r *rootFS) lstat(name string) (rootEntry, bool) {
	links := maxLinks
	entry, ok := r.entries[path.Join(r.resolve(path.Dir(name), &links), path.Base(name))]
	return entry, ok
}

func (r *rootFS) resolve(name string, linksLeft *int) string {
	if name == path.Dir(name) {
		return name
	}
	dir := r.resolve(path.Dir(name), linksLeft)
	name = path.Join(dir, path.Base(name))
	entry, ok := r.entries[name]
	if !ok || entry.Typeflag != tar.TypeSymlink || *linksLeft == 0 {
		return name
	}
	*linksLeft--
	if path.IsAbs(entry.Linkname) {
		dir = "/"
	}
	return r.resolve(path.Join(dir, entry.Linkname), linksLeft)
}

func (r *rootFS) open(entry rootEntry) io.Reader {
	return io.NewSectionReader(r.file, entry.offset, entry.Size)
}

// text returns a file's content, or "" if there is no such file.
func (r *rootFS) text(name string) (string, error) {
	entry, ok := r.lstat(name)
	if !ok {
		return "", nil
	}
	data, err := io.ReadAll(r.open(entry))
	return string(data), err
}
