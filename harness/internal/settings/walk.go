package settings

import (
	"io/fs"
	"math"
	"path"
	"slices"
)

// sweep visits everything but folders under top, and reports whether the limit on entries allowed that. It goes
// level by level, because configuration lies near the top and caches lie deep. It enters no link to a folder.
func sweep(top string, limit int, skip []string, list func(dir string) []fs.DirEntry, visit func(name string, entry fs.DirEntry)) bool {
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		for _, entry := range list(queue[0]) {
			if limit--; limit < 0 {
				return false
			}
			if name := path.Join(queue[0], entry.Name()); !entry.IsDir() {
				visit(name, entry)
			} else if !slices.Contains(skip, name) {
				queue = append(queue, name)
			}
		}
	}
	return true
}

// walk visits every file under dir, and records the folders that cannot be listed.
func (r *reader) walk(dir string, visit func(name string)) {
	// That folder holds kubeadm's backups, which nothing reads.
	sweep(dir, math.MaxInt, []string{"/etc/kubernetes/tmp"}, r.list, func(name string, _ fs.DirEntry) {
		if !r.isDir(name) {
			visit(name)
		}
	})
}

// listIfAble is for searches that may pass over a folder that this user cannot list.
func (r *reader) listIfAble(dir string) []fs.DirEntry {
	entries, _ := r.tree.List(dir)
	return entries
}
