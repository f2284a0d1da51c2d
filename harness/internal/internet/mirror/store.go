package mirror

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"
)

const (
	formatVersion = 1
	markerName    = "mirror.json"
	scratchName   = "tmp"
	// abandonedAfter is far longer than a live download may go without writing.
	abandonedAfter = time.Hour
)

type marker struct {
	Version int `json:"version"`
}

// entry is a response without its body.
type entry struct {
	URL string `json:"url"`
	// Accept is set if the response depends on that header.
	Accept string      `json:"accept,omitempty"`
	Status int         `json:"status"`
	Header http.Header `json:"header,omitempty"`
	Size   int64       `json:"size"`
	// SHA256 names the body's file. It is empty if only HEAD was ever asked.
	SHA256 string `json:"sha256,omitempty"`
	// StandIn marks a response that takes the place of a token or a challenge.
	StandIn bool `json:"stand_in,omitempty"`
	// OwnAnswer says that URL itself gave this response. The first release did not set it: it followed
	// most redirects, and stored the last response under the first URL.
	OwnAnswer bool `json:"own_answer,omitempty"`
}

var sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)

// errDamaged is wrapped by errors about the folder's contents, which recording again repairs.
var errDamaged = errors.New("damaged")

func damaged(path, why string) error {
	return fmt.Errorf("%s is %w (%s): restore it, or run with --record to fetch it again", path, errDamaged, why)
}

// store is the folder. Files appear in it whole, by rename, and a body before the entry that names it.
type store struct {
	dir      string
	verified sync.Map // body path -> the time.Time of its last change, once its hash was right
}

func openStore(dir string, create bool) (*store, error) {
	s := &store{dir: dir}
	if create {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, err
		}
	}
	names, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("no such folder: run once with --record to create it")
	} else if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(dir, markerName))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if slices.ContainsFunc(names, func(n fs.DirEntry) bool { return n.Name() != scratchName && n.Name()[0] != '.' }) {
			return nil, fmt.Errorf("not a mirror: the folder holds other files and no %s", markerName)
		}
	case err != nil:
		return nil, err
	default:
		var m marker
		if err := json.Unmarshal(data, &m); err != nil || m.Version < 1 {
			return nil, fmt.Errorf("%s is damaged: it gives no format version", markerName)
		}
		if m.Version > formatVersion {
			return nil, fmt.Errorf("its format is version %d and this proxygate reads up to version %d: upgrade proxygate", m.Version, formatVersion)
		}
	}
	if !create {
		return s, nil
	}
	s.sweep()
	return s, s.mark()
}

func (s *store) mark() error {
	path := filepath.Join(s.dir, markerName)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return writeJSON(s, path, marker{Version: formatVersion})
}

// sweep removes what killed recordings left behind.
func (s *store) sweep() {
	dir := filepath.Join(s.dir, scratchName)
	names, _ := os.ReadDir(dir)
	for _, name := range names {
		if info, err := name.Info(); err == nil && strings.HasPrefix(name.Name(), "part-") && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(dir, name.Name()))
		}
	}
}

func (s *store) scratch() (*os.File, error) {
	dir := filepath.Join(s.dir, scratchName)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, "part-")
}

func discard(scratch *os.File) {
	_ = scratch.Close()
	_ = os.Remove(scratch.Name())
}

// publish closes a body's scratch file and gives it its name. That name is the body's digest, which is
// known only at the end, and renameio needs a name from the start.
func publish(scratch *os.File, path string) error {
	if err := errors.Join(scratch.Chmod(0o644), scratch.Sync(), scratch.Close(), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.Rename(scratch.Name(), path)
}

func writeJSON[T marker | entry](s *store, path string, value T) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	scratch := filepath.Join(s.dir, scratchName)
	if err := errors.Join(encoder.Encode(value), os.MkdirAll(scratch, 0o755), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return renameio.WriteFile(path, text.Bytes(), 0o644, renameio.WithTempDir(scratch), renameio.IgnoreUmask())
}

func (s *store) bodyPath(sum string) string { return filepath.Join(s.dir, "blobs", "sha256", sum) }

// unsafeInName is what some file system or archive refuses, or what could leave the folder.
var unsafeInName = regexp.MustCompile(`[^a-z0-9.-]`)

func (s *store) entryPath(k key, accept string, headOnly bool) string {
	name := k.id
	if accept != "" {
		name += "-" + shortHash(accept)
	}
	if headOnly {
		name += ".head"
	}
	return filepath.Join(s.dir, "responses", unsafeInName.ReplaceAllString(k.endpoint, "_"), name+".json")
}

func (s *store) putEntry(k key, e entry) error {
	return writeJSON(s, s.entryPath(k, e.Accept, e.SHA256 == ""), e)
}

func (s *store) put(k key, e entry, body io.Reader) error {
	if err := s.mark(); err != nil {
		return err
	}
	file, err := s.scratch()
	if err != nil {
		return err
	}
	defer discard(file)
	hash := sha256.New()
	if e.Size, err = io.Copy(io.MultiWriter(file, hash), body); err != nil {
		return err
	}
	e.SHA256 = hex.EncodeToString(hash.Sum(nil))
	if err := publish(file, s.bodyPath(e.SHA256)); err != nil {
		return err
	}
	return s.putEntry(k, e)
}

// remove deletes the entries of a URL, for every Accept header. It leaves their bodies, which others may share.
func (s *store) remove(k key) error {
	dir := filepath.Dir(s.entryPath(k, "", false))
	names, _ := os.ReadDir(dir)
	for _, name := range names {
		if strings.HasPrefix(name.Name(), k.id) {
			if err := os.Remove(filepath.Join(dir, name.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func readEntry(path string) (entry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return entry{}, err
	}
	var e entry
	if err := json.Unmarshal(data, &e); err != nil {
		return entry{}, damaged(path, err.Error())
	}
	headOnly := e.SHA256 == "" && strings.HasSuffix(path, ".head.json")
	if e.Status < 200 || e.Status > 599 || e.Size < 0 || !headOnly && !sha256Hex.MatchString(e.SHA256) {
		return entry{}, damaged(path, "it lacks a valid status, size or sha256")
	}
	return e, nil
}

// find returns the entry recorded for exactly this request, or ErrMiss.
func (s *store) find(k key, method string) (entry, error) {
	paths := []string{s.entryPath(k, k.accept, false), s.entryPath(k, "", false)}
	if method == http.MethodHead {
		paths = append(paths, s.entryPath(k, k.accept, true), s.entryPath(k, "", true))
	}
	for _, path := range paths {
		if e, err := readEntry(path); !errors.Is(err, fs.ErrNotExist) {
			return e, err
		}
	}
	return entry{}, ErrMiss
}

// findAcceptable returns an entry that was recorded under another Accept
// header and that this client takes, so that a mirror outlives an upgrade of the runtime.
func (s *store) findAcceptable(k key) (entry, error) {
	dir := filepath.Dir(s.entryPath(k, "", false))
	names, _ := os.ReadDir(dir)
	for _, name := range names {
		if !strings.HasPrefix(name.Name(), k.id+"-") {
			continue
		}
		e, err := readEntry(filepath.Join(dir, name.Name()))
		if err != nil {
			return entry{}, err
		}
		last, err := s.destination(e, e.Accept, http.MethodGet)
		if err == nil && last.Status == http.StatusOK && last.SHA256 != "" && k.accepts(last.Header.Get("Content-Type")) {
			return e, nil
		}
	}
	return entry{}, ErrMiss
}

func (s *store) hosts() []string {
	var hosts []string
	root := filepath.Join(s.dir, "responses")
	dirs, _ := os.ReadDir(root)
	for _, dir := range dirs {
		names, _ := os.ReadDir(filepath.Join(root, dir.Name()))
		for _, name := range names {
			if endpoint, ok := endpointOf(filepath.Join(root, dir.Name(), name.Name())); ok {
				hosts = append(hosts, endpoint)
				break
			}
		}
	}
	slices.Sort(hosts)
	return hosts
}

// endpointOf passes over a damaged entry: the request that needs it reports it.
func endpointOf(entryPath string) (string, bool) {
	e, err := readEntry(entryPath)
	if err != nil {
		return "", false
	}
	u, err := url.Parse(e.URL)
	if err != nil {
		return "", false
	}
	k, err := keyOf(u, nil)
	return k.endpoint, err == nil
}
