package gateway

import (
	"context"
	"io"
	"slices"

	"github.com/proxygate/proxygate/harness/internal/internet"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// imageFile asks the host for a file of the apt repository that it makes from a built-in member's image.
func (g *gateway) imageFile(ctx context.Context, member, name string) (io.ReadCloser, error) {
	if m := g.members.byName[member]; m == nil || !m.BuiltIn {
		return nil, nil
	}
	return askHost(ctx, g, wire.ReadImageFile, wire.ImageFile{Member: member, Name: name})
}

// allowingDistribution adds the distribution's host to a proxy's allow list, if there is one. That name is the
// lab's own invention, so a list that was copied from a real proxy cannot have it. The deny list still applies.
func allowingDistribution(allow []string) []string {
	if len(allow) == 0 {
		return nil
	}
	return append(slices.Clone(allow), internet.DistributionHost)
}
