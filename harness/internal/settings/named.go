package settings

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/internal/settings/tree"
	"github.com/proxygate/proxygate/harness/scenario"
)

// NamedBy lists the globs by which components match files. These files must be read, or a forbidden component would always pass.
func NamedBy(components []scenario.Component) []string {
	var patterns []string
	for _, c := range components {
		if c.Match.File != "" && !slices.Contains(patterns, c.Match.File) {
			patterns = append(patterns, c.Match.File)
		}
	}
	return patterns
}

// readNamed reads the files that a component matches. Such a pattern may span a program's
// whole folder, so only text that mentions a proxy is parsed.
func (r *reader) readNamed() {
	done := map[string]bool{}
	for _, pattern := range r.Named {
		names, complete := r.matching(pattern)
		if complete {
			r.inventory.Searched = append(r.inventory.Searched, pattern)
		} else {
			r.fileUnread(pattern, fmt.Errorf("the pattern spans too many files, and only %d were read; start it with a deeper folder", len(names)))
		}
		for _, name := range names {
			if done[name] || isBackup(name) && name != pattern {
				continue
			}
			done[name] = true
			r.inventory.Files = append(r.inventory.Files, name)
			if (name == pattern || !isProse(name)) && r.mayNameProxy(name) {
				if f := r.unclaimed(name); f != nil {
					r.holdAnyFormat(f)
				}
			}
		}
	}
}

// notDeployed are the folders that a pattern such as *.env does not reach: the kernel's, documentation, and container images.
var notDeployed = []string{
	"/proc", "/sys", "/dev", "/usr/share", "/usr/include", "/usr/src",
	"/var/lib/docker", "/var/lib/containerd", "/var/lib/containers", "/run/containerd",
}

// matching lists the files that a component's pattern matches, and reports whether it could list them all.
func (r *reader) matching(pattern string) (names []string, complete bool) {
	const maxEntries = 500_000
	top := pattern
	if at := strings.IndexAny(pattern, "*?"); at == 0 {
		top = "/"
	} else if at > 0 {
		top = path.Dir(pattern[:at] + "x")
	}
	if !path.IsAbs(top) {
		return nil, true
	}
	if !r.isDir(top) {
		if _, err := r.tree.Mode(top); top == pattern && !tree.Missing(err) {
			names = []string{top}
		}
		return names, true
	}
	complete = true
	entered := map[string]bool{r.resolved(top): true}
	for dirs := []string{top}; len(dirs) > 0; dirs = dirs[1:] {
		complete = sweep(dirs[0], maxEntries, notDeployed, r.list, func(name string, entry fs.DirEntry) {
			if entry.Type()&fs.ModeSymlink == 0 || !r.isDir(name) {
				if glob.Match(pattern, name) {
					names = append(names, name)
				}
			} else if target := r.resolved(name); top != "/" && !entered[target] && !strings.HasPrefix(r.resolved(path.Dir(name))+"/", strings.TrimSuffix(target, "/")+"/") {
				// A link such as "current" is entered once, unless it leads back up.
				entered[target], dirs = true, append(dirs, name)
			}
		}) && complete
	}
	return names[:min(len(names), maxSearchedFiles)], complete && len(names) <= maxSearchedFiles
}

// mayNameProxy reports whether a file is text that mentions a proxy, or that may get one by envFrom. A file that cannot be told is recorded as unread.
func (r *reader) mayNameProxy(name string) bool {
	if mode, err := r.tree.Mode(name); err == nil && !mode.IsRegular() {
		return false
	}
	opened, err := r.tree.Open(name)
	if err != nil {
		r.fileUnread(name, err)
		return false
	}
	defer opened.Close()
	// Programs and archives are large, and their first bytes give them away.
	head := make([]byte, 4096)
	if n, _ := opened.Read(head); bytes.IndexByte(head[:n], 0) >= 0 {
		// Opening the file reports it as unread.
		return isUTF16(string(head[:n]))
	}
	data, err := r.tree.Read(name, tree.MaxSize)
	r.fileUnread(name, err)
	return bytes.IndexByte(data, 0) < 0 && (r.mentionsProxy(string(data)) || mentionsVariable(path.Base(name)) || usesEnvFrom.Match(data))
}
