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

// Listening lists the TCP ports that accept connections on loopback, and those that do on any address.
// The first list is nil only with an error.
func Listening() (onLoopback, anywhere []int, err error) {
	onLoopback = []int{}
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, err := os.ReadFile(name)
		if withoutIPv6 := errors.Is(err, fs.ErrNotExist) && name == "/proc/net/tcp6"; err != nil && !withoutIPv6 {
			return nil, nil, err
		}
		local, all := listeners(string(table))
		onLoopback, anywhere = append(onLoopback, local...), append(anywhere, all...)
	}
	slices.Sort(onLoopback)
	slices.Sort(anywhere)
	return slices.Compact(onLoopback), slices.Compact(anywhere), nil
}

func listeners(table string) (onLoopback, anywhere []int) {
	const listen = "0A"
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
		if err != nil {
			continue
		}
		if anywhere = append(anywhere, int(port)); address.IsLoopback() || address.Unmap().IsUnspecified() {
			onLoopback = append(onLoopback, int(port))
		}
	}
	return onLoopback, anywhere
}
