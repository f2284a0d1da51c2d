package internet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/scenario"
)

type file struct {
	scenario.File
	at address
}

// files is searched in order.
type files []file

func newFiles(list []scenario.File, endpoints map[string]bool) (exact, patterns files, err error) {
	var withoutQuery files
	for _, f := range list {
		at, problem := parseAddress(f.URL)
		if problem == nil && f.Path != "" {
			problem = checkFile(f.Path)
		}
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("internet.files: %s: %w", f.URL, problem))
			continue
		}
		endpoints[at.endpoint] = true
		switch {
		case strings.Contains(f.URL, "*"):
			patterns = append(patterns, file{f, at})
		case at.url.RawQuery != "":
			exact = append(exact, file{f, at})
		default:
			withoutQuery = append(withoutQuery, file{f, at})
		}
	}
	return slices.Concat(exact, withoutQuery), patterns, err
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

func (list files) find(at address, _ *http.Request) (http.Handler, error) {
	for _, f := range list {
		switch {
		case !f.matches(at):
		case f.Path != "":
			return fromDisk(f.Path, 0, -1)
		default:
			return fromMemory([]byte(f.Text)), nil
		}
	}
	return nil, nil
}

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
