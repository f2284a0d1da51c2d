package rundir

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir/har"
)

// ProxyCAName is the name of the standalone proxy's certificate authority, by which its ca.pem is recognised.
const ProxyCAName = "proxygate proxy CA"

// Recording is the output folder of the standalone proxy. It holds flows, and no run to judge.
// It is not safe for concurrent use.
type Recording struct {
	dir    string
	flows  *lineFile
	unlock func()
	err    error
	// latest saves an allocation for each flow.
	latest evidence.Flow
}

// Record starts a recording in dir, in place of an earlier one. If ca is not empty, it is saved as ca.pem.
func Record(dir string, ca []byte) (_ *Recording, err error) {
	unlock, err := Lock(dir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			unlock()
		}
	}()
	if _, err := readRun(dir); err == nil {
		return nil, fmt.Errorf("%w %s: it is evidence of the run that %s describes; choose another output folder",
			ErrRefused, filepath.Join(dir, Flows.Name), RunFile)
	}
	replaced := filesNamed(Flows.Name, HARFile)
	if len(ca) > 0 {
		replaced = append(replaced, filesNamed(CAFile)...)
	}
	if err := checkOurs(dir, replaced); err != nil {
		return nil, err
	}
	// An earlier flows.har goes now: it would pass for this recording's if the proxy were killed.
	if err := removeOurs(dir, replaced); err != nil {
		return nil, err
	}
	if len(ca) > 0 {
		if err := replaceFile(filepath.Join(dir, CAFile), contents(string(ca))); err != nil {
			return nil, err
		}
	}
	flows, err := openLineFile(filepath.Join(dir, Flows.Name))
	if err != nil {
		return nil, err
	}
	return &Recording{dir: dir, flows: flows, unlock: unlock}, nil
}

// Add appends a flow, which the caller has redacted. Flush reports any error.
func (r *Recording) Add(flow evidence.Flow) {
	r.latest = flow
	r.err = cmp.Or(r.err, r.flows.add(&r.latest))
}

// Flush writes the flows that are pending.
func (r *Recording) Flush() error {
	if r.err = cmp.Or(r.err, r.flows.flush()); r.err != nil {
		return fmt.Errorf("recording: %w", r.err)
	}
	return nil
}

// Close completes flows.jsonl, and writes flows.har from it.
func (r *Recording) Close() error {
	defer r.unlock()
	if err := errors.Join(r.Flush(), r.flows.file.Close()); err != nil {
		return err
	}
	return WriteReport(r.dir, HARFile, func(w io.Writer) error { return har.Write(w, Flows.Read(&Saved{Dir: r.dir})) })
}

// isProxyCA reports whether a PEM file holds the standalone proxy's certificate, and nothing besides.
func isProxyCA(text []byte) bool {
	block, rest := pem.Decode(text)
	if block == nil || len(rest) > 0 {
		return false
	}
	parsed, err := x509.ParseCertificate(block.Bytes)
	return err == nil && parsed.Subject.CommonName == ProxyCAName
}
