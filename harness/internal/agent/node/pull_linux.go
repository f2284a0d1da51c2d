package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// runtimeSockets are where the kubelet would look for a container runtime.
var runtimeSockets = []string{
	"/run/containerd/containerd.sock", "/run/crio/crio.sock", "/run/cri-dockerd.sock", "/run/k3s/containerd/containerd.sock",
}

// pull has the runtime's daemon pull an image, as the kubelet would. It returns why that failed, or nothing.
func pull(ctx context.Context, image string) (string, error) {
	// A runtime that was just restarted takes a moment to listen, and another to initialise.
	const timeout = 20 * time.Second
	for deadline := time.Now().Add(timeout); ; time.Sleep(100 * time.Millisecond) {
		err := errors.New("no container runtime listens at " + strings.Join(runtimeSockets, ", "))
		settled := false
		if found := slices.IndexFunc(runtimeSockets, exists); found >= 0 {
			settled, err = pullOnce(ctx, runtimeSockets[found], image)
		}
		if err == nil {
			return "", nil
		}
		if settled || ctx.Err() != nil || time.Now().After(deadline) {
			return err.Error(), nil
		}
	}
}

// pullOnce reports, with any error, whether the runtime really tried.
func pullOnce(ctx context.Context, socket, image string) (settled bool, err error) {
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
	return true, errors.New("the runtime's CRI service is turned off: " + err.Error())
}

// callGRPC makes one unary call, which is not worth a gRPC client and Kubernetes' API types.
func callGRPC(ctx context.Context, socket, method string, message []byte) (status, text string, err error) {
	transport := &http.Transport{
		Protocols: new(http.Protocols),
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}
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
