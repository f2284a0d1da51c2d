package mirror

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"sync"
)

// download is a body on its way into the folder. Clients read it as it grows,
// each at its own pace: they would time out if they had to wait for gigabytes to be stored first.
type download struct {
	decided chan struct{} // closed once started, head and file are settled
	started bool
	head    entry
	file    *os.File

	done  chan struct{} // closed once final and err are settled
	final entry
	err   error

	mu    sync.Mutex
	size  int64
	grown chan struct{} // closed and replaced when size changes
}

func newDownload() *download {
	return &download{decided: make(chan struct{}), done: make(chan struct{}), grown: make(chan struct{})}
}

func await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *download) start(s *store, head entry) (err error) {
	d.file, err = s.scratch()
	d.head, d.started = head, err == nil
	return err
}

// run stores body, provided that it arrives whole and has the SHA-256 digest, if one is given.
func (d *download) run(s *store, k key, body io.Reader, digest string) (e entry, err error) {
	defer discard(d.file)
	e = d.head
	hash := sha256.New()
	if e.Size, err = io.CopyBuffer(io.MultiWriter(hash, d), body, make([]byte, 256<<10)); err != nil {
		return e, fmt.Errorf("the download broke off after %d bytes and was not stored: %w", e.Size, err)
	}
	e.SHA256 = hex.EncodeToString(hash.Sum(nil))
	if digest != "" && digest != e.SHA256 {
		return e, fmt.Errorf("the registry sent a blob with the SHA-256 %s, which was not stored", e.SHA256)
	}
	if err := publish(d.file, s.bodyPath(e.SHA256)); err != nil {
		return e, err
	}
	if info, err := os.Stat(s.bodyPath(e.SHA256)); err == nil {
		s.verified.Store(s.bodyPath(e.SHA256), info.ModTime())
	}
	return e, s.putEntry(k, e)
}

func (d *download) finish(final entry, err error) {
	d.final, d.err = final, err
	close(d.done)
}

func (d *download) Write(p []byte) (int, error) {
	n, err := d.file.Write(p)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.size += int64(n)
	close(d.grown)
	d.grown = make(chan struct{})
	return n, err
}

// tail reads the body from its start. It reports false if the scratch file has gone, since the download is ending.
func (d *download) tail(ctx context.Context) (io.ReadCloser, bool) {
	file, err := os.Open(d.file.Name())
	if err != nil {
		return nil, false
	}
	return &tailReader{ctx: ctx, download: d, file: file}, true
}

type tailReader struct {
	ctx      context.Context
	download *download
	file     *os.File
	offset   int64
}

func (t *tailReader) Read(p []byte) (int, error) {
	d := t.download
	for {
		select {
		case <-d.done:
			if d.err != nil {
				return 0, d.err
			}
			return t.file.Read(p)
		default:
		}
		d.mu.Lock()
		// The last byte waits until the download is stored.
		ready, grown := d.size-1-t.offset, d.grown
		d.mu.Unlock()
		if ready > 0 {
			n, err := t.file.Read(p[:min(int64(len(p)), ready)])
			t.offset += int64(n)
			return n, err
		}
		select {
		case <-grown:
		case <-d.done:
		case <-t.ctx.Done():
			return 0, t.ctx.Err()
		}
	}
}

func (t *tailReader) Close() error { return t.file.Close() }
