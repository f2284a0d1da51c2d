package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/proxygate/proxygate/harness/internal/internet"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// uploadPack has the host's git answer a client, since the gateway has no git.
func (g *gateway) uploadPack(ctx context.Context, request internet.GitRequest) (io.ReadCloser, error) {
	return askHost(ctx, g, wire.UploadPack, request)
}

// askHost makes a call that the host answers with a stream.
func askHost[In wire.ImageFile | internet.GitRequest](ctx context.Context, g *gateway, call string, in In) (io.ReadCloser, error) {
	host, err := g.newestHost()
	if err != nil {
		return nil, err
	}
	request, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	response, err := host.Stream(ctx, wire.Host, call, bytes.NewReader(request))
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
