package internet

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/proxygate/proxygate/harness/scenario"
)

// apt fetches only the indexes that Release lists, and asks for Release before
// it reveals which it wants. So Release lists one index under all of these names.
var (
	aptComponents = []string{
		"main", "contrib", "non-free", "non-free-firmware", "restricted", "universe", "multiverse",
		"stable", "testing", "unstable", "test", "edge", "nightly", "beta", "release", "nginx",
	}
	aptArchitectures = []string{"amd64", "arm64", "armel", "armhf", "i386", "loong64", "mips64el", "ppc64el", "riscv64", "s390x"}
)

// aptProbe matches the optional files that apt asks for.
var aptProbe = regexp.MustCompile(`(^|/)(Packages|Sources|Translation-[^/]+|Contents-[^/]+|Commands-[^/]+)(\.[a-z0-9]+)?$|/(by-hash|dep11|i18n|cnf)/|\.diff/Index$`)

// aptRepository follows Debian's repository format, for every suite and as a flat repository at once.
type aptRepository struct {
	key   *signingKey
	debs  []*deb
	index func() ([]byte, error)
}

func newAptRepository(key *signingKey) *aptRepository {
	r := &aptRepository{key: key}
	r.index = sync.OnceValues(func() ([]byte, error) {
		var index []byte
		for _, d := range r.debs {
			stanza, err := d.stanza()
			if err != nil {
				return nil, err
			}
			index = append(index, stanza...)
		}
		return index, nil
	})
	return r
}

func (r *aptRepository) add(p scenario.Package) error {
	d, err := newDeb(p)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(r.debs, func(other *deb) bool { return other.filename == d.filename }) {
		return fmt.Errorf("%s is given twice", path.Base(d.filename))
	}
	r.debs = append(r.debs, d)
	return nil
}

func (r *aptRepository) find(within string) (http.Handler, error) {
	switch within {
	case "key.gpg":
		return fromMemory(r.key.binary), nil
	case "key.asc", "gpg", "Release.key": // The last two are where Docker's and Kubernetes' instructions look.
		return fromMemory(r.key.armoured), nil
	}
	for _, d := range r.debs {
		if within == d.filename {
			return d.handler()
		}
	}
	dir, name := path.Split(within)
	suite, inDists := strings.CutPrefix(strings.TrimSuffix(dir, "/"), "dists/")
	if dir != "" && !inDists || strings.ContainsFunc(suite, func(c rune) bool { return c <= ' ' }) {
		return nil, nil
	}
	switch name {
	case "Release", "InRelease", "Release.gpg":
		release, err := r.release(suite)
		switch {
		case err != nil:
			return nil, err
		case name == "InRelease":
			return generated(r.key.clearSign(release))
		case name == "Release.gpg":
			return generated(r.key.signArmoured(release))
		}
		return fromMemory(release), nil
	case "Packages":
		return generated(r.index())
	case "Packages.gz": // For scripts: apt takes what Release lists.
		index, err := r.index()
		return generated(gzipped(index), err)
	case "Sources":
		return fromMemory(nil), nil
	}
	if aptProbe.MatchString(within) {
		return http.NotFoundHandler(), nil
	}
	return nil, nil
}

// release describes a suite, or the flat repository if suite is empty.
func (r *aptRepository) release(suite string) ([]byte, error) {
	index, err := r.index()
	if err != nil {
		return nil, err
	}
	packages := fmt.Sprintf(" %x %d ", sha256.Sum256(index), len(index))
	sources := fmt.Sprintf(" %x 0 ", sha256.Sum256(nil))

	var out bytes.Buffer
	fmt.Fprintf(&out, "Origin: proxygate\nLabel: proxygate\nDate: %s\n", r.key.config.Now().UTC().Format("Mon, 02 Jan 2006 15:04:05 UTC"))
	if suite == "" {
		fmt.Fprintf(&out, "SHA256:\n%sPackages\n%sSources\n", packages, sources)
		return out.Bytes(), nil
	}
	components := aptComponents
	if own := path.Base(suite); !slices.Contains(components, own) {
		components = append(slices.Clone(components), own)
	}
	fmt.Fprintf(&out, "Suite: %s\nCodename: %[1]s\nArchitectures: %s\nComponents: %s\nSHA256:\n",
		suite, strings.Join(aptArchitectures, " "), strings.Join(components, " "))
	for _, component := range components {
		for _, architecture := range aptArchitectures {
			fmt.Fprintf(&out, "%s%s/binary-%s/Packages\n", packages, component, architecture)
		}
		fmt.Fprintf(&out, "%s%s/source/Sources\n", sources, component)
	}
	return out.Bytes(), nil
}
