package internet

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/proxygate/proxygate/harness/scenario"
)

// builtAt is the date of everything that is generated, so that its checksums are the same in every run.
var builtAt = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// packageFormat is an apt or an RPM repository.
type packageFormat interface {
	add(scenario.Package) error
	// find takes a path within the repository, and returns nil, nil if there is nothing there.
	find(path string) (http.Handler, error)
}

type repository struct {
	base   address // its path ends in a slash
	format string
	packageFormat
}

// repositories has the longest base first, so that one may lie within another.
type repositories []repository

func newRepositories(list []scenario.Package, aptKey *signingKey, rpmKey func() (*signingKey, error), endpoints map[string]bool) (all repositories, err error) {
	add := func(p scenario.Package) error {
		base, err := parseAddress(strings.TrimSuffix(p.Repository, "/") + "/")
		if err != nil {
			return err
		}
		format := cmp.Or(p.Format, "deb")
		i := all.index(format, base)
		if i < 0 {
			i = len(all)
			switch format {
			case "deb":
				all = append(all, repository{base, format, newAptRepository(aptKey)})
			case "rpm":
				all = append(all, repository{base, format, newRPMRepository(rpmKey)})
			default:
				return fmt.Errorf("format %q is neither deb nor rpm", format)
			}
			endpoints[base.endpoint] = true
		}
		if p.Name == "" && p.Path == "" {
			return nil
		}
		p.Version = cmp.Or(p.Version, "1.0")
		return all[i].add(p)
	}
	for _, p := range list {
		if problem := add(p); problem != nil {
			err = errors.Join(err, fmt.Errorf("internet.packages: %s: %w", p.Repository, problem))
		}
	}
	slices.SortStableFunc(all, func(a, b repository) int { return len(b.base.path) - len(a.base.path) })
	return all, err
}

// index returns the position of the repository with this format and base URL, or -1.
func (all repositories) index(format string, base address) int {
	return slices.IndexFunc(all, func(r repository) bool {
		return r.format == format && r.base.sameOrigin(base) && r.base.path == base.path
	})
}

func (all repositories) find(at address, _ *http.Request) (http.Handler, error) {
	for _, r := range all {
		if within, ok := strings.CutPrefix(at.path, r.base.path); ok && r.base.sameOrigin(at) {
			if handler, err := r.find(within); handler != nil || err != nil {
				return handler, err
			}
		}
	}
	return nil, nil
}

// key serves the signing key of the repository with a base URL.
func (all repositories) key(url string, binary bool) (http.Handler, error) {
	base, err := parseAddress(strings.TrimSuffix(url, "/") + "/")
	if err != nil {
		return nil, err
	}
	i := max(all.index("deb", base), all.index("rpm", base))
	switch {
	case i < 0:
		return nil, fmt.Errorf("internet.packages has no repository %s", url)
	case binary:
		return all[i].find("key.gpg")
	}
	return all[i].find("key.asc")
}

// These match the names and versions that both formats allow in an index and in a file name.
var (
	packageName    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9+._-]*$`)
	packageVersion = regexp.MustCompile(`^([0-9]{1,9}:)?[A-Za-z0-9][A-Za-z0-9+._~^-]*$`)
)

func checkGenerated(p scenario.Package) error {
	if !packageName.MatchString(p.Name) {
		return fmt.Errorf("%q is not a package name", p.Name)
	}
	if !packageVersion.MatchString(p.Version) {
		return fmt.Errorf("%s: %q is not a version", p.Name, p.Version)
	}
	for name := range p.Files {
		if !path.IsAbs(name) || path.Clean(name) == "/" {
			return fmt.Errorf("%s: %q is not the absolute path of a file", p.Name, name)
		}
	}
	return nil
}

func modeOf(content string) fs.FileMode {
	if strings.HasPrefix(content, "#!") {
		return 0o755
	}
	return 0o644
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data) // A bytes.Buffer takes everything.
	_ = w.Close()
	return out.Bytes()
}

func generated(data []byte, err error) (http.Handler, error) {
	if err != nil {
		return nil, err
	}
	return fromMemory(data), nil
}
