package mirror

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

// largeBody is the size above which a client is not kept waiting for a pass over the whole body.
const largeBody = 32 << 20

func (m *Mirror) replay(req *http.Request, k key) (*http.Response, error) {
	e, err := m.store.find(k, req.Method)
	if errors.Is(err, ErrMiss) {
		e, err = m.store.findAcceptable(k)
	}
	if err != nil {
		return nil, err
	}
	return m.serve(req, e)
}

func (m *Mirror) serve(req *http.Request, e entry) (*http.Response, error) {
	if !e.OwnAnswer && !isRedirect(e.Status, e.Header) {
		m.mu.Lock()
		m.unsure[strings.ToLower(req.URL.Hostname())] = true
		m.mu.Unlock()
	}
	if req.Method == http.MethodHead {
		return e.response(req, http.NoBody), nil
	}
	partial := e.Status == http.StatusOK && selective(req)
	// Recording can repair a damaged body, but only before its first byte has left.
	body, err := m.store.openBody(e, partial || e.Size <= largeBody || m.upstream != nil)
	if err != nil {
		return nil, err
	}
	if partial {
		return servePart(req, e, body.file), nil
	}
	return e.response(req, body), nil
}

// selective reports whether a request may be answered with less than the whole body.
func selective(req *http.Request) bool {
	return req.Header.Get("Range") != "" || req.Header.Get("If-None-Match") != "" || req.Header.Get("If-Modified-Since") != ""
}

func (e entry) response(req *http.Request, body io.ReadCloser) *http.Response {
	header := keptHeaders(e.Header)
	if e.Status == http.StatusOK {
		header.Set("Accept-Ranges", "bytes")
	} else if location := e.Header.Get("Location"); location != "" {
		header.Set("Location", location)
	}
	return response(req, e.Status, header, e.Size, body)
}

func response(req *http.Request, status int, header http.Header, size int64, body io.ReadCloser) *http.Response {
	if size >= 0 {
		header.Set("Content-Length", strconv.FormatInt(size, 10))
	}
	return &http.Response{
		Status: fmt.Sprintf("%d %s", status, http.StatusText(status)), StatusCode: status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, ContentLength: size, Body: body, Request: req,
	}
}

// servePart leaves ranges and conditions to net/http. It closes file.
func servePart(req *http.Request, e entry, file *os.File) *http.Response {
	reader, writer := io.Pipe()
	w := &pipedResponse{Writer: writer, header: keptHeaders(e.Header), head: make(chan *http.Response, 1)}
	if w.header.Get("Content-Type") == "" {
		w.header["Content-Type"] = nil // No guess: the whole body has no type either.
	}
	modified, _ := http.ParseTime(e.Header.Get("Last-Modified"))
	go func() {
		defer file.Close()
		defer writer.Close()
		http.ServeContent(w, req, "", modified, file)
	}()
	resp := <-w.head
	resp.Body, resp.Request = reader, req
	return resp
}

// pipedResponse relies on http.ServeContent calling WriteHeader exactly once.
type pipedResponse struct {
	io.Writer
	header http.Header
	head   chan *http.Response
}

func (w *pipedResponse) Header() http.Header { return w.header }

func (w *pipedResponse) WriteHeader(status int) {
	size, err := strconv.ParseInt(w.header.Get("Content-Length"), 10, 64)
	switch {
	case status == http.StatusNotModified:
		size = 0
	case err != nil:
		size = -1
	}
	w.head <- response(nil, status, maps.Clone(w.header), size, nil) //nolint:bodyclose // servePart attaches the body.
}

// checkedBody fails in place of its last bytes if the file's hash is wrong, so no client gets a damaged body whole.
type checkedBody struct {
	file *os.File
	hash hash.Hash // nil if the file is known to be right
	want string
	left int64
}

func (b *checkedBody) Read(p []byte) (int, error) {
	n, err := b.file.Read(p)
	if b.hash == nil {
		return n, err
	}
	b.hash.Write(p[:n])
	if b.left -= int64(n); (b.left <= 0 || err == io.EOF) && hex.EncodeToString(b.hash.Sum(nil)) != b.want {
		return 0, damaged(b.file.Name(), "its SHA-256 differs from its name")
	}
	return n, err
}

func (b *checkedBody) Close() error { return b.file.Close() }

// openBody opens an entry's body, and checks its hash now or as it is read.
func (s *store) openBody(e entry, checkNow bool) (_ *checkedBody, err error) {
	path := s.bodyPath(e.SHA256)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(path, "the file is missing")
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			file.Close()
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() != e.Size {
		return nil, damaged(path, fmt.Sprintf("it has %d bytes, not %d", info.Size(), e.Size))
	}
	body := &checkedBody{file: file, want: e.SHA256, left: e.Size}
	if changed, ok := s.verified.Load(path); ok && e.Size > largeBody && changed.(time.Time).Equal(info.ModTime()) {
		return body, nil
	}
	body.hash = sha256.New()
	if !checkNow {
		return body, nil
	}
	if _, err := io.Copy(io.Discard, body); err != nil {
		return nil, err
	}
	s.verified.Store(path, info.ModTime())
	body.hash = nil
	_, err = file.Seek(0, io.SeekStart)
	return body, err
}
