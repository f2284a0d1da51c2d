package helperimage

import (
	"debug/elf"
	"os"
	"path/filepath"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
)

// librariesOf lists the loader and the libraries of this running executable. A
// plain go build links against the host's C library, which a node may not have.
func librariesOf(interpreter *elf.Section) ([]tarball.Entry, error) {
	loader, err := interpreter.Data()
	if err != nil {
		return nil, err
	}
	files := []tarball.Entry{{To: wire.Loader, From: strings.TrimRight(string(loader), "\x00"), Mode: 0o755}}
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(maps)) {
		start := strings.IndexByte(line, '/')
		if start < 0 {
			continue
		}
		path := strings.TrimSuffix(strings.TrimSpace(line[start:]), " (deleted)")
		if seen[path] || !strings.Contains(filepath.Base(path), ".so") {
			continue
		}
		seen[path] = true
		if name := soname(path); name != "" {
			files = append(files, tarball.Entry{To: wire.Libraries + "/" + name, From: path, Mode: 0o755})
		}
	}
	return files, nil
}

// soname is the name by which a library is asked for. It is empty for any other file.
func soname(path string) string {
	library, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer library.Close()
	if names, _ := library.DynString(elf.DT_SONAME); len(names) > 0 {
		return names[0]
	}
	return ""
}
