package helperimage

import (
	"io"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// Link makes the standard streams of a helper in a container the link to it.
func Link(streams client.HijackedResponse, stderr io.Writer) (*wire.Link, error) {
	stdout, demuxed := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(demuxed, stderr, streams.Reader)
		demuxed.CloseWithError(err)
	}()
	return wire.NewLink(pipe{stdout, streams}, true)
}

type pipe struct {
	*io.PipeReader
	streams client.HijackedResponse
}

func (p pipe) Write(data []byte) (int, error) { return p.streams.Conn.Write(data) }

func (p pipe) Close() error {
	p.streams.Close()
	return p.PipeReader.Close()
}
