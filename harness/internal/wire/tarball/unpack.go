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
)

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
