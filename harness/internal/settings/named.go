package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/scenario"
)

// NamedBy lists the globs by which components match files. A forbidden component whose file nobody read would always pass.
func NamedBy(components []scenario.Component) []string {
	var patterns []string
	for _, c := range components {
		if c.Match.File != "" && !slices.Contains(patterns, c.Match.File) {
			patterns = append(patterns, c.Match.File)
		}
	}
	return patterns
}

// readNamed reads the files that a component matches and no other reader has settings from. Such a
// glob may span a program's whole folder, so what is not text that mentions a proxy is passed over.
func (r *reader) readNamed() {
	done := map[string]bool{}
	for _, pattern := range r.Named {
		top := pattern
		if at := strings.IndexAny(pattern, "*?"); at >= 0 {
			top = path.Dir(pattern[:at] + "x")
		}
		// Searching the whole machine after every step would take too long.
		if !path.IsAbs(top) || top == "/" {
			continue
		}
		count := 0
		visit := func(name string) {
			if done[name] || isBackup(name) && name != pattern || !glob.Match(pattern, name) {
				return
			}
			if done[name], count = true, count+1; count <= maxSearchedFiles && r.mayNameProxy(name) {
				if f := r.unclaimed(name); f != nil {
					r.holdAnyFormat(f)
				}
			}
		}
		if r.isDir(top) {
			r.walk(top, 0, visit)
		} else {
			visit(top)
		}
		if count > maxSearchedFiles {
			r.fault(pattern, fmt.Errorf("only %d of the files that it matches were read", maxSearchedFiles))
		}
	}
}

func (r *reader) mayNameProxy(name string) bool {
	const largest = 1 << 20
	if mode, err := r.tree.Mode(name); err != nil || mode&fs.ModeType != 0 {
		return false
	}
	data, err := r.tree.Read(name, largest)
	if errors.Is(err, fs.ErrPermission) {
		r.fault(name, err)
	}
	return bytes.IndexByte(data, 0) < 0 && bytes.Contains(bytes.ToLower(data), []byte("proxy"))
}
