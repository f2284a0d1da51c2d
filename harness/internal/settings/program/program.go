// Package program tells from a program's file which model of reading proxy variables applies to it.
package program

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/proxygate/proxygate/harness/internal/settings/process"
	"github.com/proxygate/proxygate/harness/internal/settings/tree"
	"github.com/proxygate/proxygate/harness/internal/wire/launcher"
)

// identity changes when a file is replaced or rewritten.
type identity struct {
	device, inode  uint64
	size, modified int64
}

var clients, curlVersions sync.Map // by identity

func cached[T any](cache *sync.Map, file *os.File, compute func() T) T {
	info, err := file.Stat()
	if err != nil {
		return compute()
	}
	stat := info.Sys().(*syscall.Stat_t)
	key := identity{uint64(stat.Dev), stat.Ino, info.Size(), info.ModTime().UnixNano()} //nolint:unconvert // Dev is an int32 on macOS.
	if value, ok := cache.Load(key); ok {
		return value.(T)
	}
	value := compute()
	cache.Store(key, value)
	return value
}

// Client returns the model for an open program, or nothing if it is unknown.
// Name is the program's path in files, which is where its libraries are looked for.
func Client(file *os.File, name string, files *tree.Tree) string {
	return cached(&clients, file, func() string {
		if client := launcher.ClientOf(file); client != "" {
			return client
		}
		if interpreter := Interpreter(file); interpreter != "" {
			if process.LanguageOf(interpreter) == process.Python {
				return PythonClient(name, files)
			}
			return ""
		}
		return binaryClient(file, name, files)
	})
}

// Interpreter returns the program that a script's first line names. A stand-in's launcher counts as a program, not as a script.
func Interpreter(file io.ReaderAt) string {
	if launcher.ClientOf(file) != "" {
		return ""
	}
	head := make([]byte, 256)
	n, _ := file.ReadAt(head, 0)
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	line, ok := strings.CutPrefix(line, "#!")
	if !ok {
		return ""
	}
	for _, word := range strings.Fields(line) {
		if path.Base(word) != "env" && word[0] != '-' {
			return word
		}
	}
	return ""
}

func binaryClient(file *os.File, name string, files *tree.Tree) string {
	binary, err := elf.NewFile(file)
	if err != nil {
		return ""
	}
	if _, err := buildinfo.Read(file); err == nil {
		return "go"
	}
	libraries, _ := binary.ImportedLibraries()
	needs := func(prefix string) bool {
		return slices.ContainsFunc(libraries, func(library string) bool { return strings.HasPrefix(library, prefix) })
	}
	switch base := path.Base(name); {
	case process.LanguageOf(name) == process.Python:
		return "urllib"
	case base == "wget":
		return "wget"
	case needs("libapt-pkg.so"):
		return "apt"
	case base == "git" || strings.HasPrefix(base, "git-remote-http"):
		return Git(files)
	case needs("librepo.so") || needs("libdnf"):
		return Librepo(files)
	case needs("libcurl"):
		return Curl(files)
	}
	return ""
}

var importsRequests = regexp.MustCompile(`(?m)^\s*(from\s+requests\b|import\s+([\w.]+\s*,\s*)*requests\b)`)

// PythonClient returns the model for a Python script or module: urllib's, unless it is seen to use another library.
func PythonClient(script string, files *tree.Tree) string {
	switch strings.TrimRight(path.Base(script), "0123456789.-") {
	case "pip":
		return "requests"
	case "dnf", "yum":
		return Librepo(files)
	}
	file, err := files.Open(script)
	if err != nil {
		return "urllib"
	}
	defer file.Close()
	// A connection waits for this answer, and Ansible's scripts are large. Imports stand at the top.
	head := make([]byte, 32<<10)
	n, _ := file.ReadAt(head, 0)
	if bytes.Contains(head[:n], []byte("requests")) && importsRequests.Match(head[:n]) {
		return "requests"
	}
	return "urllib"
}

// Curl returns the model for a user of the tree's libcurl.
func Curl(files *tree.Tree) string { return byLibcurl(files, "curl", "curl-8.14") }

// Git returns the model for the tree's git.
func Git(files *tree.Tree) string { return byLibcurl(files, "git", "git-2.47") }

// Librepo returns the model for the tree's dnf.
func Librepo(files *tree.Tree) string { return byLibcurl(files, "librepo", "librepo-1.20") }

var (
	libcurlFiles   = []string{"/usr/local/lib/libcurl.so.4", "/usr/lib/*-linux-*/libcurl*.so.4", "/usr/lib64/libcurl.so.4", "/usr/lib/libcurl.so.4"}
	libcurlVersion = regexp.MustCompile(`libcurl/(\d+)\.(\d+)\.`)
)

// byLibcurl picks a model by the library's version. Since 8.9 a space ends
// the list. Before 7.86 there were no CIDR ranges, and no model fits.
func byLibcurl(files *tree.Tree, older, newer string) string {
	for _, pattern := range libcurlFiles {
		names, _ := files.Glob(pattern)
		for _, name := range names {
			switch version := versionOf(name, files); {
			case version >= 8_009:
				return newer
			case version >= 7_086:
				return older
			case version > 0:
				return ""
			}
		}
	}
	return older
}

// versionOf returns a libcurl's major version times 1000 plus its minor version, or 0.
func versionOf(library string, files *tree.Tree) int {
	file, err := files.Open(library)
	if err != nil {
		return 0
	}
	defer file.Close()
	return cached(&curlVersions, file, func() int {
		data, _ := files.Read(library, tree.MaxSize)
		match := libcurlVersion.FindSubmatch(data)
		if match == nil {
			return 0
		}
		major, _ := strconv.Atoi(string(match[1]))
		minor, _ := strconv.Atoi(string(match[2]))
		return major*1000 + minor
	})
}
