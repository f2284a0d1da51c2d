package gateway

import (
	"bufio"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/agent/gateway/attribution"
	"github.com/proxygate/proxygate/harness/internal/agent/netcfg"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

type noPackets struct{}

func (noPackets) Read(func(netcfg.Packet)) error { return nil }

// A command that resumes a kept lab reads the log only from its own start.
func TestALostObserverIsAGapInEveryLaterStep(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "events"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	log := &eventLog{file: file, buffer: bufio.NewWriter(file)}
	r := &recorder{
		log: log, members: newMembers([]wire.Member{{Name: "n1"}}, nil), sniffer: &sniffer{capture: noPackets{}}, tracker: attribution.New(attribution.Config{Emit: log.add}),
	}
	near, far := net.Pipe()
	n1 := r.members.byName["n1"]
	if n1.link, err = wire.NewLink(near, true); err != nil {
		t.Fatal(err)
	}
	close(n1.joined)
	_ = far.Close()

	var offset int64
	for _, step := range []string{"deploy", "upgrade"} {
		r.begin(wire.Phase{Step: step}, nil)
		page, err := log.read(offset)
		if err != nil || !slices.ContainsFunc(page.Events, func(e wire.Event) bool { return strings.Contains(e.Gap, "the observer on n1") }) {
			t.Errorf("step %s has no gap for the observer: %+v, %v", step, page.Events, err)
		}
		offset = page.Next
	}
}
