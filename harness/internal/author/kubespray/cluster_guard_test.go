//go:build cluster && linux

package kubespray

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestGuardConfinesAPrivilegedPod(t *testing.T) {
	const privileged = `{"process": {}, "linux": {"devices": [{"path": "/dev/vda"}]}, "mounts": [
		{"type": "proc", "source": "proc"},
		{"type": "sysfs", "source": "sysfs", "options": ["rw"]},
		{"source": "/proc/sys/kernel", "options": ["rbind", "rw"]},
		{"source": "/proc/sys/net/../vm", "options": ["rbind", "rw"]},
		{"source": "/sys", "options": ["bind"]},
		{"source": "/proc/sys/net", "options": ["rbind", "rw"]},
		{"source": "/system", "options": ["rbind", "rw"]}]}`
	bundle := writeTree(t, files{"config.json": privileged})
	output, err := exec.Command("python3", "-c", strings.Replace(guardProgram, "@RUNC@", "/bin/echo", 1), "create", "--bundle", bundle).CombinedOutput()
	same(t, "runc's arguments", []any{string(output), err}, []any{"create --bundle " + bundle + "\n", nil})

	var spec struct {
		Linux struct {
			Devices       []struct{}
			ReadonlyPaths []string
		}
		Mounts []struct {
			Source  string
			Options []string
		}
	}
	text, err := os.ReadFile(filepath.Join(bundle, "config.json"))
	same(t, "errors", []any{err, json.Unmarshal(text, &spec)}, []any{nil, nil})
	var writable []string
	for _, mount := range spec.Mounts {
		if !slices.Contains(mount.Options, "ro") || slices.Contains(mount.Options, "rw") {
			writable = append(writable, mount.Source)
		}
	}
	same(t, "writable mounts", writable, []string{"proc", "/proc/sys/net", "/system"})
	same(t, "devices", len(spec.Linux.Devices), 0)
	for path, want := range map[string]bool{"/proc/sys/kernel": true, "/proc/sys/vm": true, "/proc/sysrq-trigger": true, "/proc/sys/net": false} {
		same(t, path+" is read-only", slices.Contains(spec.Linux.ReadonlyPaths, path), want)
	}
}
