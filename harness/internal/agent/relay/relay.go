// Package relay lets an image build reach servers on the loopback of the user's machine, such as a local proxy.
// The helper listens on the same addresses in the build's network namespace, and passes each connection over
// its standard streams to the host. So it works wherever the engine runs. No lab uses it.
package relay

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

const name = "_relay"

const listen = wire.Method[string, wire.None]("/listen")

// Main is the end in the container. It returns when the host has gone.
func Main() error {
	link, err := wire.NewLink(stdio{os.Stdin, os.Stdout}, false)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	listen.Handle(mux, func(_ context.Context, address string) (wire.None, error) {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			go passOn(listener, link, address)
		}
		return wire.None{}, err
	})
	link.Serve(name, mux, nil)
	return nil
}

type stdio struct {
	io.Reader
	io.WriteCloser
}

func passOn(listener net.Listener, link *wire.Link, address string) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		stream, err := link.Open(address)
		if err != nil {
			return
		}
		go wire.Splice(conn, stream)
	}
}

// Forward is the end on the host. routes maps an address in the container to one on the host, and nothing
// else can be reached. It returns once the container listens, and forwards until the link is closed.
func Forward(ctx context.Context, link *wire.Link, routes map[string]string) error {
	go link.Serve(wire.Host, http.NotFoundHandler(), func(address string, stream net.Conn) {
		defer stream.Close()
		if target, ok := routes[address]; ok {
			if conn, err := net.Dial("tcp", target); err == nil {
				wire.Splice(stream, conn)
			}
		}
	})
	for address := range routes {
		if _, err := listen.Call(ctx, link, name, address); err != nil {
			return err
		}
	}
	return nil
}
