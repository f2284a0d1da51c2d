package internet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/scenario"
)

type file struct {
	scenario.File
	at       address
	isFolder bool
}

// files is searched in order.
type files []file

// newFiles puts folders among the patterns.
func newFiles(list []scenario.File, endpoints map[string]bool) (exact, patterns files, err error) {
	var withoutQuery files
	for _, entry := range list {
		f, problem := newFile(entry)
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("internet.files: %s: %w", entry.URL, problem))
			continue
		}
		endpoints[f.at.endpoint] = true
		switch {
		case strings.Contains(f.URL, "*") || f.isFolder:
			patterns = append(patterns, f)
		case f.at.url.RawQuery != "":
			exact = append(exact, f)
		default:
			withoutQuery = append(withoutQuery, f)
		}
	}
	return slices.Concat(exact, withoutQuery), patterns, err
}

func newFile(entry scenario.File) (f file, err error) {
	f.File = entry
	if f.at, err = parseAddress(entry.URL); err != nil || entry.Path == "" {
		return f, err
	}
	if info, err := os.Stat(entry.Path); err == nil && info.IsDir() {
		f.isFolder = true
		return f, nil
	}
	return f, checkFile(entry.Path)
}

func checkFile(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	return err
}

func (f file) matches(at address) bool {
	if !f.at.sameOrigin(at) || !glob.Match(f.at.path, at.path) {
		return false
	}
	want := f.at.url.RawQuery
	if want == "" || glob.Match(want, at.url.RawQuery) {
		return true
	}
	// The order and the encoding of parameters are the client's choice.
	parameters := f.at.url.Query().Encode()
	return parameters != "" && parameters == at.url.Query().Encode()
}

// within returns the file of a folder that an address names.
func (f file) within(at address) (file, bool) {
	for i, c := range at.path {
		if c != '/' || !f.at.sameOrigin(at) || !glob.Match(strings.TrimSuffix(f.at.path, "/"), at.path[:i]) {
			continue
		}
		for _, index := range []string{"", "index.html"} {
			if name := filepath.Join(f.Path, at.path[i:], index); checkFile(name) == nil {
				f.Path = name
				return f, true
			}
		}
	}
	return f, false
}

// lookup returns the first file that answers at an address.
func (list files) lookup(at address) (file, bool) {
	for _, f := range list {
		if f.isFolder {
			if inner, found := f.within(at); found {
				return inner, true
			}
		} else if f.matches(at) {
			return f, true
		}
	}
	return file{}, false
}

// fileSource serves a list of files. A checksum file or a key is made from other content.
type fileSource struct {
	list, all    files
	repositories repositories
}

func (s fileSource) find(at address, _ *http.Request) (http.Handler, error) {
	f, found := s.list.lookup(at)
	if !found {
		return nil, nil
	}
	content, err := s.content(f, at)
	if content == nil || err != nil {
		return nil, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := f.Status
		if f.Redirect != "" {
			w.Header().Set("Location", f.location(at))
			status = cmp.Or(status, http.StatusFound)
		}
		if f.Headers != nil {
			for name, value := range *f.Headers {
				w.Header().Set(name, value)
			}
		}
		if status != 0 && status != http.StatusOK {
			r.Header = http.Header{} // Ranges and conditions apply only to a 200.
			w = fixedStatus{w, status}
		}
		content.ServeHTTP(w, r)
	}), nil
}

func (s fileSource) content(f file, at address) (http.Handler, error) {
	switch {
	case f.Path != "":
		return fromDisk(f.Path, 0, -1)
	case f.KeyOf != "":
		return s.repositories.key(f.KeyOf, strings.HasSuffix(at.path, ".gpg"))
	case f.ChecksumOf != "":
		return s.all.checksums(at, f.ChecksumOf, f.Text)
	}
	return fromMemory([]byte(f.Text)), nil
}

// location is where a redirect leads. If the file's URL has one *, the text that it matched replaces a * in the target.
func (f file) location(at address) string {
	before, after, _ := strings.Cut(f.at.path, "*")
	if strings.Count(f.at.path, "*") != 1 || strings.Contains(f.at.path, "?") {
		return f.Redirect
	}
	matched := url.URL{Path: at.path[len(before) : len(at.path)-len(after)]}
	return strings.ReplaceAll(f.Redirect, "*", matched.EscapedPath())
}

// fixedStatus sends its own status in place of the handler's.
type fixedStatus struct {
	http.ResponseWriter
	status int
}

func (w fixedStatus) WriteHeader(int) { w.ResponseWriter.WriteHeader(w.status) }

// serveContent gives no modification time: content is per run, so no client may keep an earlier run's.
func serveContent(w http.ResponseWriter, r *http.Request, content io.ReadSeeker) {
	http.ServeContent(w, r, r.URL.Path, time.Time{}, content)
}

func fromMemory(data []byte) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serveContent(w, r, bytes.NewReader(data)) })
}

// fromDisk serves size bytes of a file from offset, or all of it if size is negative. The handler must be called, once.
func fromDisk(path string, offset, size int64) (http.Handler, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer f.Close()
		if size < 0 {
			serveContent(w, r, f)
		} else {
			serveContent(w, r, io.NewSectionReader(f, offset, size))
		}
	}), nil
}
