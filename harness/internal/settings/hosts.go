package settings

import (
	"net/netip"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/tree"
)

// hostEntries reads a lab node's /etc/hosts, where a deployment may give the proxy or a forwarder another name.
func (r *reader) hostEntries() (entries []evidence.HostEntry) {
	if len(r.Proxies) == 0 {
		return nil
	}
	data, _ := r.tree.Read("/etc/hosts", tree.MaxSize)
	for line := range strings.Lines(string(data)) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		// Block lists send thousands of names to 0.0.0.0.
		if address, err := netip.ParseAddr(fields[0]); err == nil && !address.IsUnspecified() {
			for _, name := range fields[1:] {
				entries = append(entries, evidence.HostEntry{Name: strings.ToLower(name), Address: address.String()})
			}
		}
	}
	return entries
}
