// Package tree reads a file tree as if it were the root directory. Links never
// lead out of it, and nothing in it can make a read hang or grow without bound.
package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// MaxSize is the size of the largest file that Read returns.
	MaxSize = 16 << 20
	// DevNull is where a link leads that masks a file. It reads as empty, in any tree.
	DevNull = "/dev/null"

	maxLinks = 40 // as in Linux
)

// errNotRegular is the error of reading a folder, a FIFO, a socket or a device.
var errNotRegular = errors.New("not a regular file")

// Tree is a file tree at one moment: it remembers what it has looked up.
// Names are absolute paths inside it. It is not safe for concurrent use.
type Tree struct {
	root  string
	infos map[string]fs.FileInfo
}

// New returns the tree under root.
func New(root string) *Tree {
	return &Tree{root: strings.TrimRight(root, "/"), infos: map[string]fs.FileInfo{}}
}

// Missing reports whether err says that there is no such file.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Resolve follows every link in name. Its error is a *fs.PathError that names
// the part at fault, and comes with the path as far as it could be resolved.
func (t *Tree) Resolve(name string) (string, error) {
	done, rest, links := "/", name, 0
	for rest != "" {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(done, part)
		if part == "" || part == "." || part == ".." {
			done = next
			continue
		}
		if next == "/dev" && rest == "null" {
			return DevNull, nil
		}
		mode, err := t.lstat(next)
		if errors.Is(err, fs.ErrPermission) {
			return path.Join(next, rest), fail(done, err)
		} else if err != nil {
			return path.Join(next, rest), fail(next, err)
		}
		if mode&fs.ModeSymlink == 0 {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return name, fail(name, syscall.ELOOP)
		}
		target, err := os.Readlink(t.root + next)
		if err != nil {
			return name, fail(next, err)
		}
		if path.IsAbs(target) {
			done = "/"
		}
		if rest != "" {
			target += "/" + rest
		}
		rest = target
	}
	return done, nil
}

func (t *Tree) lstat(name string) (fs.FileMode, error) {
	if info, ok := t.infos[name]; ok {
		return info.Mode(), nil
	}
	info, err := os.Lstat(t.root + name)
	if err != nil {
		return 0, err
	}
	t.infos[name] = info
	return info.Mode(), nil
}

// fail hides the path on the host, which would mean nothing to the reader of a report.
func fail(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: "read", Path: name, Err: err}
}

// Mode returns the mode of the file that name leads to.
func (t *Tree) Mode(name string) (fs.FileMode, error) {
	resolved, err := t.Resolve(name)
	if err != nil {
		return 0, err
	}
	if resolved == DevNull {
		return fs.ModeDevice | fs.ModeCharDevice | 0o666, nil
	}
	if resolved == "/" {
		return fs.ModeDir | 0o755, nil
	}
	return t.lstat(resolved)
}

// Modified returns when the file that name leads to was last written, or the zero time if that is unknown.
func (t *Tree) Modified(name string) time.Time {
	if resolved, err := t.Resolve(name); err == nil && t.infos[resolved] != nil {
		return t.infos[resolved].ModTime()
	}
	return time.Time{}
}

// Open opens a regular file. Nothing else is opened, since merely opening a device can act on it.
func (t *Tree) Open(name string) (*os.File, error) {
	resolved, err := t.Resolve(name)
	if err != nil {
		return nil, err
	}
	if mode, err := t.Mode(resolved); err != nil || !mode.IsRegular() {
		return nil, fail(name, errNotRegular)
	}
	file, err := os.OpenFile(t.root+resolved, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, fail(name, err)
	}
	return file, nil
}

// Read returns the content of a regular file of at most limit bytes.
func (t *Tree) Read(name string, limit int64) ([]byte, error) {
	if resolved, _ := t.Resolve(name); resolved == DevNull {
		return nil, nil
	}
	file, err := t.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, fail(name, err)
	}
	if info.Size() > limit {
		return nil, fail(name, fmt.Errorf("it has %d bytes, and the limit is %d", info.Size(), limit))
	}
	data := make([]byte, info.Size())
	n, err := io.ReadFull(file, data)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
		return nil, fail(name, err)
	}
	return data[:n], nil
}

// List returns a folder's entries, sorted by name.
func (t *Tree) List(dir string) ([]fs.DirEntry, error) {
	resolved, err := t.Resolve(dir)
	if err != nil {
		return nil, err
	}
	if resolved == DevNull {
		return nil, nil
	}
	entries, err := os.ReadDir(t.root + resolved)
	if err != nil {
		return nil, fail(dir, err)
	}
	return entries, nil
}

// Glob returns the names that match a shell pattern, sorted, and the errors of
// folders that could not be listed. As in a shell, a wildcard matches no leading dot.
func (t *Tree) Glob(pattern string) ([]string, []error) {
	var errs []error
	names := []string{"/"}
	for part := range strings.SplitSeq(strings.Trim(pattern, "/"), "/") {
		var next []string
		for _, dir := range names {
			if !strings.ContainsAny(part, "*?[") {
				next = append(next, path.Join(dir, part))
				continue
			}
			entries, err := t.List(dir)
			if err != nil && !Missing(err) {
				errs = append(errs, err)
			}
			for _, entry := range entries {
				hidden := entry.Name()[0] == '.' && part[0] != '.'
				if ok, _ := path.Match(strings.ReplaceAll(part, "[!", "[^"), entry.Name()); ok && !hidden {
					next = append(next, path.Join(dir, entry.Name()))
				}
			}
		}
		slices.Sort(next)
		names = slices.Compact(next)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := t.Resolve(name)
		return Missing(err)
	}), errs
}

// WorldReadable reports whether any user may read the file and search every
// folder above it. The tree's own top is not asked: a copy's mode says nothing.
func (t *Tree) WorldReadable(name string) bool {
	resolved, err := t.Resolve(name)
	if err != nil {
		return false
	}
	need := fs.FileMode(0o004)
	for ; resolved != "/"; resolved, need = path.Dir(resolved), 0o001 {
		if mode, err := t.lstat(resolved); err != nil || mode&need == 0 {
			return false
		}
	}
	return true
}
