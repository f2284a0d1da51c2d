//go:build cluster && linux

package lab

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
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
	same := func(what string, got, want any) {
		t.Helper()
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
	bundle := t.TempDir()
	guard := filepath.Join(bundle, "runc")
	if err := errors.Join(os.WriteFile(guard, []byte(guardFor("/bin/echo")), 0o644), os.WriteFile(filepath.Join(bundle, "config.json"), []byte(privileged), 0o644)); err != nil {
		t.Fatal(err)
	}
	output, err := exec.Command("python3", guard, "create", "--bundle", bundle).CombinedOutput()
	same("runc's arguments", []any{string(output), err}, []any{"create --bundle " + bundle + "\n", nil})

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
	same("errors", []any{err, json.Unmarshal(text, &spec)}, []any{nil, nil})
	var writable []string
	for _, mount := range spec.Mounts {
		if !slices.Contains(mount.Options, "ro") || slices.Contains(mount.Options, "rw") {
			writable = append(writable, mount.Source)
		}
	}
	same("writable mounts", writable, []string{"proc", "/proc/sys/net", "/system"})
	same("devices", len(spec.Linux.Devices), 0)
	for path, want := range map[string]bool{"/proc/sys/kernel": true, "/proc/sys/vm": true, "/proc/sysrq-trigger": true, "/proc/sys/net": false} {
		same(path+" is read-only", slices.Contains(spec.Linux.ReadonlyPaths, path), want)
	}
}
