package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Past is a temporary copy of a work tree as it was at an earlier commit. It can be used as the work tree would have been:
// it has the submodules, the files that git ignores (such as installed roles), and links that lead where they led.
type Past struct {
	Commit string
	// Dir is the real path of the copy.
	Dir string

	top string
}

// Past makes the copy. The caller must Remove it.
func (r *Repository) Past(ctx context.Context, commit string) (*Past, error) {
	dir, err := os.MkdirTemp("", "proxygate-base-")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	p := &Past{Commit: commit, Dir: dir, top: r.Top}
	// A bare repository has no work tree, so no path leads into the copy.
	if r.Top == "" {
		return p, nil
	}
	if err = checkOutWithSubmodules(ctx, r.Top, commit, dir); err == nil {
		err = p.redirectLinks()
	}
	if err == nil {
		err = p.linkIgnored(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("export commit %.9s: %w", commit, err), p.Remove())
	}
	return p, nil
}

// Remove deletes the copy.
func (p *Past) Remove() error { return os.RemoveAll(p.Dir) }

// Of returns the place in the copy of a path of the work tree, and any other path as it is. It follows links that
// lead into the work tree from outside, but not the work tree's own links, which may have been different at the commit.
func (p *Past) Of(path string) string {
	whole, err := filepath.Abs(path)
	if err != nil || p.top == "" {
		return path
	}
	parts := strings.Split(whole, string(filepath.Separator))
	for i := range parts {
		start, err := filepath.EvalSymlinks("/" + filepath.Join(parts[:i+1]...))
		if err != nil {
			break
		}
		if rel, err := filepath.Rel(p.top, start); err == nil && filepath.IsLocal(rel) {
			return filepath.Join(p.Dir, rel, filepath.Join(parts[i+1:]...))
		}
	}
	return whole
}

// Has reports whether the commit has a path of the work tree. It has none that git ignores, or that lies outside.
func (p *Past) Has(path string) bool {
	resolved, err := filepath.EvalSymlinks(p.Of(path))
	return err == nil && within(p.Dir, resolved)
}

// Holds reports whether a path lies in the repository's work tree.
func (r *Repository) Holds(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	return err == nil && r.Top != "" && within(r.Top, resolved)
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

func checkOutWithSubmodules(ctx context.Context, top, commit, dir string) error {
	r, err := Open(ctx, top)
	if err != nil {
		return err
	}
	if err := r.checkOut(ctx, commit, dir); err != nil {
		return err
	}
	listing, err := r.run(ctx, "ls-tree", "-r", "-z", commit)
	if err != nil {
		return err
	}
	for entry := range strings.SplitSeq(listing, "\x00") {
		rest, isSubmodule := strings.CutPrefix(entry, "160000 commit ")
		if !isSubmodule {
			continue
		}
		id, path, _ := strings.Cut(rest, "\t")
		// A submodule that the work tree has not checked out is empty in the copy too.
		if _, err := os.Stat(filepath.Join(top, path, ".git")); err != nil {
			continue
		}
		if err := checkOutWithSubmodules(ctx, filepath.Join(top, path), id, filepath.Join(dir, path)); err != nil {
			return fmt.Errorf("the submodule %s, at its commit %.9s: %w", path, id, err)
		}
	}
	return nil
}

// redirectLinks keeps absolute links from leading back to today's files, and relative ones that leave the work tree from breaking.
func (p *Past) redirectLinks() error {
	return filepath.WalkDir(p.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		if !filepath.IsAbs(target) {
			if within(p.Dir, filepath.Join(filepath.Dir(path), target)) {
				return nil
			}
			target = filepath.Join(p.top, strings.TrimPrefix(filepath.Dir(path), p.Dir), target)
		}
		return errors.Join(os.Remove(path), os.Symlink(p.Of(target), path))
	})
}

// linkIgnored lends the copy the files that git ignores. They are no part of any change, and the project may need them.
func (p *Past) linkIgnored(ctx context.Context) error {
	listing, err := run(ctx, p.top, nil, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(p.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name := range strings.SplitSeq(listing, "\x00") {
		name = filepath.Clean(name)
		target := filepath.Join(p.top, name)
		// An ignored link may itself lead to files that the change has edited.
		if resolved, err := filepath.EvalSymlinks(target); err == nil && resolved != target && p.Of(resolved) != resolved {
			target = p.Of(resolved)
		}
		// This fails where the commit has a file of that name, or a link in place of a folder, and the commit wins.
		if root.MkdirAll(filepath.Dir(name), 0o755) == nil {
			_ = root.Symlink(target, name)
		}
	}
	return nil
}
