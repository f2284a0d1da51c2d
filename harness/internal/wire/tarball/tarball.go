// Package tarball moves files into containers as tar streams.
package tarball

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// maxEntries stops a copy that took in far more than was meant, such as a home folder.
const maxEntries = 200_000

// Entry is something to put at the absolute path To: the local file or folder From, or else Data.
type Entry struct {
	To   string
	From string
	Data []byte
	// Mode, if set, replaces a file's permissions. Data's default is 0644.
	Mode fs.FileMode
	// Skip leaves out a path below From, and all below it.
	Skip func(path string) bool
}

// Pack streams the entries as a tar archive. Closing the reader stops it.
func Pack(entries ...Entry) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		p := packer{Writer: tar.NewWriter(writer)}
		for _, entry := range entries {
			if err := p.add(entry); err != nil {
				writer.CloseWithError(err)
				return
			}
		}
		writer.CloseWithError(p.Close())
	}()
	return reader
}

type packer struct {
	*tar.Writer
	count int
	// walking lists the folders that are being packed, outermost first.
	walking []string
}

// within reports whether dir holds a folder that is being packed, so that packing it would never end.
func (p *packer) within(dir string) bool {
	return slices.ContainsFunc(p.walking, func(root string) bool {
		rel, err := filepath.Rel(dir, root)
		return err == nil && filepath.IsLocal(rel)
	})
}

func (p *packer) add(entry Entry) error {
	if entry.From == "" {
		if entry.Mode == 0 {
			entry.Mode = 0o644
		}
		if err := p.WriteHeader(&tar.Header{Name: entry.To[1:], Mode: int64(entry.Mode), Size: int64(len(entry.Data)), ModTime: time.Now()}); err != nil {
			return err
		}
		_, err := p.Write(entry.Data)
		return err
	}
	// A file is opened by the name given, which /proc/self/exe needs.
	if info, err := os.Stat(entry.From); err != nil || !info.IsDir() {
		if err != nil {
			return err
		}
		return p.addPath(entry, entry.From, ".", fs.FileInfoToDirEntry(info))
	}
	root, err := filepath.EvalSymlinks(entry.From)
	if err != nil {
		return err
	}
	p.walking = append(p.walking, root)
	defer func() { p.walking = p.walking[:len(p.walking)-1] }()
	return filepath.WalkDir(root, func(local string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if local != root && entry.Skip != nil && entry.Skip(local) {
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if p.count++; p.count > maxEntries {
			return fmt.Errorf("%s holds more than %d files", entry.From, maxEntries)
		}
		rel, err := filepath.Rel(root, local)
		if err != nil {
			return err
		}
		return p.addPath(entry, local, rel, d)
	})
}

func (p *packer) addPath(entry Entry, local, rel string, d fs.DirEntry) error {
	info, err := d.Info()
	if err != nil {
		return err
	}
	to := path.Join(entry.To, filepath.ToSlash(rel))
	header := &tar.Header{Name: to[1:], Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch {
	case d.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, "./"+header.Name
		return p.WriteHeader(header)
	case d.Type() == fs.ModeSymlink:
		if header.Linkname, err = os.Readlink(local); err != nil {
			return err
		}
		// A relative link that leaves the folder, such as a shared roles folder, would dangle in the container.
		leaves := !filepath.IsAbs(header.Linkname) && !filepath.IsLocal(filepath.Join(filepath.Dir(rel), header.Linkname))
		if target, err := filepath.EvalSymlinks(local); err == nil && leaves && !p.within(target) {
			return p.add(Entry{To: to, From: local, Skip: entry.Skip})
		}
		header.Typeflag = tar.TypeSymlink
		return p.WriteHeader(header)
	case !d.Type().IsRegular():
		return nil
	}
	if entry.Mode != 0 {
		header.Mode = int64(entry.Mode)
	}
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	header.Size = info.Size()
	if err := p.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(p, file, header.Size)
	return err
}

// Unpack writes an archive that Pack made below root, over whatever is there.
func Unpack(archive io.Reader, root string) error {
	reader := tar.NewReader(archive)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := unpack(reader, header, filepath.Join(root, path.Clean("/"+header.Name))); err != nil {
			return err
		}
	}
}

func unpack(content io.Reader, header *tar.Header, to string) error {
	mode := fs.FileMode(header.Mode).Perm()
	if header.Typeflag == tar.TypeDir {
		return os.MkdirAll(to, mode&^0o022|0o700)
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	if info, err := os.Lstat(to); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder: give the file's full path", to)
	}
	// Replacing, not rewriting, works for a running program too.
	if err := os.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if header.Typeflag == tar.TypeSymlink {
		return os.Symlink(header.Linkname, to)
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// ServeUnpack unpacks a request's body at the root.
func ServeUnpack(w http.ResponseWriter, r *http.Request) {
	if err := Unpack(r.Body, "/"); err != nil {
		// The sender listens only once it has finished.
		_, _ = io.Copy(io.Discard, r.Body)
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}
