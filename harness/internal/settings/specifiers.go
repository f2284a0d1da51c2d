package settings

import (
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

// The specifiers of systemd.unit(5), as the system's manager resolves them. Most
// matter only by accident: the %C3 of a percent-encoded password becomes /var/cache3.
var (
	fixedSpecifiers = map[byte]string{
		'C': "/var/cache", 'E': "/etc", 'L': "/var/log", 'S': "/var/lib", 't': "/run",
		'h': "/root", 's': "/bin/bash", 'u': "root", 'U': "0", 'g': "root", 'G': "0",
	}
	releaseSpecifiers = map[byte]string{
		'A': "IMAGE_VERSION", 'B': "BUILD_ID", 'M': "IMAGE_ID", 'o': "ID", 'w': "VERSION_ID", 'W': "VARIANT_ID",
	}
	architectures = map[string]string{"amd64": "x86-64", "386": "x86", "ppc64le": "ppc64-le"}
)

// machineSpecifier resolves the specifiers that are valid both in units and in system.conf.
func (r *reader) machineSpecifier(c byte) (string, bool) {
	content := func(name string) string {
		data, _ := r.tree.Read(name, 1<<16)
		if r.Live && strings.HasPrefix(name, "/proc/") {
			data, _ = os.ReadFile(name)
		}
		return strings.TrimSpace(string(data))
	}
	switch c {
	case 'T':
		return "/tmp", true
	case 'V':
		return "/var/tmp", true
	case 'a':
		if name, ok := architectures[runtime.GOARCH]; ok {
			return name, true
		}
		return runtime.GOARCH, true
	case 'b':
		return strings.ReplaceAll(content("/proc/sys/kernel/random/boot_id"), "-", ""), true
	case 'v':
		return content("/proc/sys/kernel/osrelease"), true
	case 'm':
		return content("/etc/machine-id"), true
	case 'H', 'l', 'q':
		host := HostName(r.Root, r.Live)
		if c != 'H' {
			host, _, _ = strings.Cut(host, ".")
		}
		return host, true
	}
	field, ok := releaseSpecifiers[c]
	if ok {
		entries, _ := syntax.EnvironmentFile(content("/etc/os-release"))
		for _, entry := range entries {
			if entry.Name == field {
				return entry.Value, true
			}
		}
	}
	return "", ok
}

func (r *reader) unitSpecifiers(name unitName, fragment string) func(byte) (string, bool) {
	if name.isTemplate() {
		// No instance is known. A stand-in keeps a value such as %i.example.com well formed.
		name.instance = "instance"
	}
	last := name.prefix[strings.LastIndexByte(name.prefix, '-')+1:]
	return func(c byte) (string, bool) {
		switch c {
		case 'n':
			return name.String(), true
		case 'N':
			return strings.TrimSuffix(name.String(), ".service"), true
		case 'p':
			return name.prefix, true
		case 'P':
			return unescapeUnit(name.prefix), true
		case 'i':
			return name.instance, true
		case 'I':
			return unescapeUnit(name.instance), true
		case 'j':
			return last, true
		case 'J':
			return unescapeUnit(last), true
		case 'f':
			if name.templated {
				return "/" + unescapeUnit(name.instance), true
			}
			return "/" + unescapeUnit(name.prefix), true
		case 'd':
			return "/run/credentials/" + name.String(), true
		case 'y':
			return r.resolved(fragment), true
		case 'Y':
			return path.Dir(r.resolved(fragment)), true
		}
		if value, ok := fixedSpecifiers[c]; ok {
			return value, true
		}
		return r.machineSpecifier(c)
	}
}

// unescapeUnit undoes systemd-escape.
func unescapeUnit(part string) string {
	part = strings.ReplaceAll(part, "-", "/")
	if unescaped, err := strconv.Unquote(`"` + part + `"`); err == nil {
		return unescaped
	}
	return part
}
