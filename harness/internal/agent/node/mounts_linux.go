package node

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// hostSysctls are host-wide, and installers and the kubelet insist on setting
// them. Each is covered with a plain file, so the write succeeds and changes nothing.
var hostSysctls = []string{
	"kernel/keys/root_maxbytes", "kernel/keys/root_maxkeys", "kernel/panic", "kernel/panic_on_oops",
	"vm/overcommit_memory", "vm/panic_on_oom", "vm/swappiness", "vm/max_map_count",
	"fs/inotify/max_user_instances", "fs/inotify/max_user_watches", "fs/file-max",
}

// runtimeDirs cannot be on the container's own overlay, as runtimes put overlays on them.
var runtimeDirs = []string{"/var/lib/containerd", "/var/lib/kubelet", "/var/lib/docker", "/var/lib/containers"}

// prepareMounts makes the container's file systems look like a machine's. It reports whether cgroups are v1.
func prepareMounts() (legacy bool, err error) {
	// The engine mounts these, and a mount cannot be replaced by a rename, as Ansible does it.
	for _, file := range []string{"/etc/hosts", "/etc/hostname", "/etc/resolv.conf"} {
		if err := unix.Unmount(file, unix.MNT_DETACH); err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOENT) {
			return false, fmt.Errorf("unmount %s: %w", file, err)
		}
	}
	if legacy, err = unlockCgroups(); err != nil {
		return false, err
	}
	if err := guardSysctls(); err != nil {
		return false, err
	}
	for _, dir := range runtimeDirs {
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			continue // what a user's image brings along must stay visible
		}
		backing := filepath.Join(wire.Scratch, filepath.Base(dir))
		if err := errors.Join(os.MkdirAll(backing, 0o755), os.MkdirAll(dir, 0o755), bind(backing, dir)); err != nil {
			return false, err
		}
	}
	// The kubelet opens the kernel's log, which is the host's.
	if err := os.Symlink("/dev/null", "/dev/kmsg"); err != nil && !errors.Is(err, os.ErrExist) {
		return false, err
	}
	return legacy, unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "")
}

const cgroupRoot = "/sys/fs/cgroup"

// unlockCgroups makes the container's own cgroup tree writable. Its private cgroup namespace hides the rest.
func unlockCgroups() (legacy bool, err error) {
	mounts, err := procfs.GetMounts()
	if err != nil {
		return false, err
	}
	mounted := false
	for _, mount := range mounts {
		if !strings.HasPrefix(mount.MountPoint, cgroupRoot) {
			continue
		}
		legacy, mounted = legacy || mount.FSType == "cgroup", mounted || strings.HasPrefix(mount.FSType, "cgroup")
		if err := makeWritable(mount.MountPoint); err != nil {
			return false, err
		}
	}
	if mounted {
		return legacy, nil
	}
	return mountCgroups()
}

// mountCgroups does what the engine leaves undone for an image that declares VOLUME /sys/fs/cgroup, as Molecule's images do.
func mountCgroups() (legacy bool, err error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return false, err
	}
	mounts := cgroupMounts(string(membership))
	for _, m := range mounts {
		const flags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
		if err := errors.Join(os.MkdirAll(m.point, 0o755), unix.Mount(m.kind, m.point, m.kind, flags, m.options)); err != nil {
			return false, fmt.Errorf("mount %s on %s: %w", m.kind, m.point, err)
		}
	}
	return len(mounts) > 1, nil
}

type cgroupMount struct{ kind, point, options string }

// cgroupMounts gives the usual layout for the hierarchies in /proc/self/cgroup. Each is mounted
// with exactly the controllers that it has, so the kernel attaches it and changes nothing. See cgroups(7).
func cgroupMounts(membership string) []cgroupMount {
	mounts, legacy := []cgroupMount{{"tmpfs", cgroupRoot, "mode=755"}}, false
	for line := range strings.Lines(membership) {
		_, rest, _ := strings.Cut(line, ":")
		controllers, _, _ := strings.Cut(rest, ":")
		if controllers == "" {
			mounts = append(mounts, cgroupMount{"cgroup2", cgroupRoot + "/unified", ""})
			continue
		}
		mounts, legacy = append(mounts, cgroupMount{"cgroup", cgroupRoot + "/" + strings.TrimPrefix(controllers, "name="), controllers}), true
	}
	if !legacy {
		return []cgroupMount{{"cgroup2", cgroupRoot, ""}}
	}
	return mounts
}

// guardSysctls leaves /proc/sys read-only, except for net, which is the container's own.
func guardSysctls() error {
	if err := errors.Join(bind("/proc/sys/net", "/proc/sys/net"), makeWritable("/proc/sys/net")); err != nil {
		return err
	}
	for _, name := range hostSysctls {
		value, err := os.ReadFile("/proc/sys/" + name)
		if err != nil {
			continue // this kernel has no such setting to guard
		}
		dummy := filepath.Join(wire.Scratch, "sysctl."+strings.ReplaceAll(name, "/", "."))
		if err := errors.Join(os.WriteFile(dummy, value, 0o644), bind(dummy, "/proc/sys/"+name)); err != nil {
			return err
		}
	}
	return nil
}

func bind(from, to string) error {
	if err := unix.Mount(from, to, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("mount on %s: %w", to, err)
	}
	return nil
}

// makeWritable changes this one mount, never the file system, which the host may share.
func makeWritable(point string) error {
	const flags = unix.MS_BIND | unix.MS_REMOUNT | unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	if err := unix.Mount("", point, "", flags, ""); err != nil {
		return fmt.Errorf("remount %s: %w", point, err)
	}
	return nil
}
