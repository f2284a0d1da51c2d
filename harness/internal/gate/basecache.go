package gate

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// largeFile is the size above which a file that git does not track is known by its size and time. A mirror can hold gigabytes.
const largeFile = 4 << 20

// baseCache keeps what was learnt about a base, under a digest of all that went into it.
// It only saves time: where there is no cache folder, or it cannot be written, the base is run each time.
type baseCache struct{ dir, key string }

// newBaseCache digests this program, a scenario, a text with further inputs, and the files at paths.
// copyDir, the temporary folder of the base's files, is left out of their names.
func newBaseCache(copyDir string, sc *scenario.Scenario, more string, paths []string) (baseCache, error) {
	var cache baseCache
	if dir, err := os.UserCacheDir(); err == nil {
		cache.dir = filepath.Join(dir, "proxygate", "bases")
	}
	program, err := os.Executable()
	if err != nil {
		return cache, err
	}
	d := digester{sum: sha256.New(), visited: map[string]int{}, copyDir: copyDir, cacheDir: cache.dir}
	if err := d.addContents(program); err != nil {
		return cache, err
	}
	bare := *sc
	bare.Description, bare.Notes = "", nil
	text, err := bare.YAML()
	if err != nil {
		return cache, err
	}
	_, _ = fmt.Fprintln(d.sum, strings.ReplaceAll(fmt.Sprintln(string(text), more, paths), copyDir, ""))
	for _, path := range paths {
		d.add(path, "")
	}
	cache.key = fmt.Sprintf("%x", d.sum.Sum(nil))
	return cache, nil
}

func (c baseCache) path() string { return filepath.Join(c.dir, c.key+".json") }

func (c baseCache) load(into any) bool {
	data, err := os.ReadFile(c.path())
	return c.dir != "" && err == nil && json.Unmarshal(data, into) == nil
}

func (c baseCache) store(value any) {
	if data, err := json.Marshal(value); err == nil && c.dir != "" && os.MkdirAll(c.dir, 0o700) == nil {
		_ = renameio.WriteFile(c.path(), data, 0o600, renameio.WithTempDir(c.dir))
	}
}

// digester digests files and folders. It follows links, as the lab does when it copies them.
type digester struct {
	sum hash.Hash
	// visited numbers the folders that have been digested, by their real paths.
	visited map[string]int
	// copyDir holds files that git has just written, whose times say nothing.
	copyDir, cacheDir string
}

// add digests what is at path under the given name. A folder counts only by its files, and a missing path not at all.
func (d digester) add(path, name string) {
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	target, _ := filepath.EvalSymlinks(path)
	switch number, visited := d.visited[target]; {
	case info.Mode().IsRegular():
		_, _ = fmt.Fprintf(d.sum, "%q %v %d\n", name, info.Mode(), info.Size())
		if info.Size() > largeFile && !within(d.copyDir, target) || d.addContents(path) != nil {
			_, _ = fmt.Fprintln(d.sum, info.ModTime().UnixNano())
		}
	case visited:
		_, _ = fmt.Fprintf(d.sum, "%q is folder %d\n", name, number)
	case info.IsDir() && !d.isClutter(target):
		d.visited[target] = len(d.visited)
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			d.add(filepath.Join(path, entry.Name()), name+"/"+entry.Name())
		}
	}
}

// isClutter picks the folders that change without any bearing on a run: git's own, this cache, and the output of earlier runs.
func (d digester) isClutter(dir string) bool {
	return filepath.Base(dir) == ".git" || dir == d.cacheDir || exists(filepath.Join(dir, rundir.RunFile)) && exists(filepath.Join(dir, rundir.Flows.Name))
}

func (d digester) addContents(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(d.sum, file)
	return err
}
