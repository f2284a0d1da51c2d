package internet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

// The distribution's repositories, which built-in nodes have as their package sources. The host has a domain of
// its own, so that a no_proxy entry for a scenario's domain does not cover it. The schemes are those of a real
// Debian and a real Rocky Linux, since they decide whether http_proxy or https_proxy applies.
const (
	DistributionHost = "packages.distribution.test"
	DistributionApt  = "http://" + DistributionHost + "/debian"
	DistributionRPM  = "https://" + DistributionHost + "/rpm"
)

// ImageFileFunc opens a file of the repository made from a node's image: "Packages", or a file that this
// index lists. It returns nil, nil if the lab has no such node with a built-in image.
type ImageFileFunc func(ctx context.Context, node, name string) (io.ReadCloser, error)

// distribution serves an apt repository for each node, at DistributionApt/NODE. It has the packages of that
// node's image, and those that are listed under DistributionApt or under DistributionApt/NODE.
type distribution struct {
	base      address
	listed    *aptRepository
	all       repositories
	imageFile ImageFileFunc
	ctx       context.Context
}

// withDistribution adds the distribution's two repositories to those of a scenario.
func withDistribution(packages []scenario.Package) []scenario.Package {
	return append(slices.Clone(packages), scenario.Package{Repository: DistributionApt}, scenario.Package{Repository: DistributionRPM, Format: "rpm"})
}

// newDistribution takes repositories that were made from the result of withDistribution.
func newDistribution(ctx context.Context, all repositories, imageFile ImageFileFunc) *distribution {
	base, _ := parseAddress(DistributionApt + "/")
	r := all[all.index("deb", base)]
	return &distribution{base: base, listed: r.packageFormat.(*aptRepository), all: all, imageFile: imageFile, ctx: ctx}
}

func (d *distribution) find(at address, _ *http.Request) (http.Handler, error) {
	rest, ok := strings.CutPrefix(at.path, d.base.path)
	if !ok || !d.base.sameOrigin(at) {
		return nil, nil
	}
	node, within, _ := strings.Cut(rest, "/")
	merged := newAptRepository(d.listed.key)
	own := d.ownOf(node)
	merged.debs = slices.Concat(d.listed.debs, own.debs)
	merged.index = func() ([]byte, error) {
		listed, listedErr := d.listed.index()
		fetched, fetchedErr := own.index()
		installed, installedErr := d.imageIndex(node)
		return slices.Concat(listed, fetched, installed), errors.Join(listedErr, fetchedErr, installedErr)
	}
	if handler, err := merged.find(within); handler != nil || err != nil || !strings.HasPrefix(within, imagePool) {
		return handler, err
	}
	index, err := d.imageIndex(node)
	if err != nil {
		return nil, err
	}
	for stanza := range strings.SplitSeq(string(index), "\n\n") {
		if controlField(stanza, "Filename") == within {
			return d.imagePackage(node, within, controlField(stanza, "Size"))
		}
	}
	return nil, nil
}

// ownOf returns the packages that only one node is offered. The lab lists the real ones of the node's distribution there.
func (d *distribution) ownOf(node string) *aptRepository {
	base := d.base
	base.path += node + "/"
	if i := d.all.index("deb", base); i >= 0 {
		return d.all[i].packageFormat.(*aptRepository)
	}
	return newAptRepository(d.listed.key)
}

func (d *distribution) imageIndex(node string) ([]byte, error) {
	file, err := d.imageFile(d.ctx, node, indexName)
	if err != nil {
		return nil, fmt.Errorf("list the packages of the node's image: %w", err)
	}
	if file == nil {
		return nil, nil
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (d *distribution) imagePackage(node, name, size string) (http.Handler, error) {
	file, err := d.imageFile(d.ctx, node, name)
	if err != nil {
		return nil, fmt.Errorf("make the package from the node's image: %w", err)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		defer file.Close()
		w.Header().Set("Content-Type", "application/vnd.debian.binary-package")
		w.Header().Set("Content-Length", size)
		_, _ = io.Copy(w, file) // The client notices a short body by its length.
	}), nil
}
