package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// errCRIOff is the answer of a containerd that serves only Docker.
var errCRIOff = errors.New("the runtime's CRI service is turned off")

// pullOverCRI asks as the kubelet would. It reports, with any error, whether the runtime really tried.
func pullOverCRI(ctx context.Context, socket, image string) (settled bool, err error) {
	const ok, unimplemented = "0", "12"
	// PullImageRequest's field 1 is an ImageSpec, whose field 1 is the name.
	field := func(value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), value)
	}
	for _, api := range []string{"v1", "v1alpha2"} {
		var status, message string
		if status, message, err = callGRPC(ctx, socket, "/runtime."+api+".ImageService/PullImage", field(field([]byte(image)))); err != nil {
			return false, err
		}
		if status == ok {
			return true, nil
		}
		// An empty failure would read as a success.
		message = cmp.Or(message, fmt.Sprintf("the runtime answered with gRPC status %q and no message", status))
		if err = errors.New(message); status != unimplemented {
			return !strings.Contains(message, "not initialized"), err
		}
	}
	return true, fmt.Errorf("%w: %w", errCRIOff, err)
}

// callGRPC makes one unary call, which is not worth a gRPC client and Kubernetes' API types.
func callGRPC(ctx context.Context, socket, method string, message []byte) (status, text string, err error) {
	transport := unixTransport(socket)
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost"+method, bytes.NewReader(frame))
	if err != nil {
		return "", "", err
	}
	request.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return "", "", err
	}
	get := func(name string) string { return cmp.Or(response.Trailer.Get(name), response.Header.Get(name)) }
	text, err = url.PathUnescape(get("Grpc-Message"))
	return get("Grpc-Status"), text, err
}
