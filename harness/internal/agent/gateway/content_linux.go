package gateway

import (
	"errors"
	"os"

	"github.com/proxygate/proxygate/harness/internal/agent/standin"
	"github.com/proxygate/proxygate/harness/internal/internet"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// content is the part of the world that a rerun can replace.
type content struct {
	wire.Content
	internet *internet.Internet
	// endpoints has each host:port for which the fake internet or the mirror has something.
	endpoints []string
}

// newContent builds a fake internet, with the signing keys of the one before it. Nothing is served from it yet.
func (w *world) newContent(description wire.Content) (*content, error) {
	config := w.internetConfig
	config.Internet = description.Internet
	if description.Internet.Mirror == "" {
		config.Fallback = nil
	}
	if before := w.content.Load(); before != nil {
		config.KeysOf = before.internet
	}
	in, err := internet.New(config)
	if err != nil {
		return nil, err
	}
	return &content{Content: description, internet: in, endpoints: append(in.Endpoints(), description.MirrorHosts...)}, nil
}

// serve puts content in the place of what was served so far, whose connections it ends and whose files it removes.
func (w *world) serve(description wire.Content) error {
	next, err := w.newContent(description)
	if err != nil {
		return err
	}
	before := w.content.Swap(next)
	// The next step opens the listeners of the outside hosts again, with any new port.
	errs := []error{standin.Publish(description.Internet.StandIns), w.listeners.serveOutside(false)}
	w.served.Clear()
	for _, endpoint := range next.endpoints {
		w.served.Store(zone.Host(endpoint), true)
		errs = append(errs, w.listeners.add(endpoint))
	}
	if before != nil {
		errs = append(errs, before.internet.Close(), os.RemoveAll(before.Folder))
	}
	return errors.Join(errs...)
}
