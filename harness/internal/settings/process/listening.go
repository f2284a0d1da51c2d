package process

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Listening lists the TCP ports that accept connections on loopback. The list is nil only with an error.
func Listening() ([]int, error) {
	ports := []int{}
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, err := os.ReadFile(name)
		if withoutIPv6 := errors.Is(err, fs.ErrNotExist) && name == "/proc/net/tcp6"; err != nil && !withoutIPv6 {
			return nil, err
		}
		ports = append(ports, loopbackListeners(string(table))...)
	}
	slices.Sort(ports)
	return slices.Compact(ports), nil
}

func loopbackListeners(table string) []int {
	const listen = "0A"
	var ports []int
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[3] != listen {
			continue
		}
		words, hexPort, _ := strings.Cut(fields[1], ":")
		var raw []byte
		for ; len(words) >= 8; words = words[8:] {
			word, _ := strconv.ParseUint(words[:8], 16, 32)
			raw = binary.NativeEndian.AppendUint32(raw, uint32(word))
		}
		address, _ := netip.AddrFromSlice(raw)
		port, err := strconv.ParseUint(hexPort, 16, 16)
		if err == nil && (address.IsLoopback() || address.Unmap().IsUnspecified()) {
			ports = append(ports, int(port))
		}
	}
	return ports
}
