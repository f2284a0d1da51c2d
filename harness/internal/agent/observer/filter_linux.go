// Package observer names the process behind every connection on a node.
//
// Every process of a node runs under a seccomp filter that holds it at
// connect, and at a send that names an address, until the observer has read
// who it is. So no process is too short-lived, no firewall rule is involved,
// and without the observer the call fails instead of going unseen.
package observer

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

// Install puts the calling thread, and all that it becomes or starts, under
// the filter. It returns the descriptor to give to Watch. The caller must be
// locked to its thread.
func Install() (int, error) {
	raw, err := bpf.Assemble(filter())
	if err != nil {
		return 0, err
	}
	program := unix.SockFprog{Len: uint16(len(raw)), Filter: (*unix.SockFilter)(unsafe.Pointer(&raw[0]))}
	// SPEC_ALLOW keeps older kernels from slowing every filtered process down.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	install := func(flags uintptr) (uintptr, unix.Errno) {
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
		return fd, errno
	}
	// Since Linux 5.19 a held process can be shielded from signals.
	fd, errno := install(flags | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(errno, unix.EINVAL) {
		fd, errno = install(flags)
	}
	if errors.Is(errno, unix.EBUSY) {
		return 0, fmt.Errorf("the observer needs a seccomp listener, but the container engine already runs under one, and the kernel allows no second. "+
			"WSL 2 adds one with mirrored networking: set networkingMode=nat in .wslconfig, then run wsl --shutdown. "+
			"Elsewhere, use an engine that runs outside any sandbox or system container: %w", errno)
	}
	if errno != 0 {
		return 0, fmt.Errorf("the kernel refuses seccomp user notification, which the observer needs (Linux 5.6 or later): %w", errno)
	}
	return int(fd), nil
}

func filter() []bpf.Instruction {
	arch := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		arch = unix.AUDIT_ARCH_AARCH64
	}
	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	hold := bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}
	answer := func(errno unix.Errno) bpf.Instruction {
		return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	// systemd and D-Bus send all day, on local sockets, with MSG_NOSIGNAL. The
	// rare datagram sent that way is still recorded by the gateway, unnamed.
	unlessQuiet := func(flags uint32) []bpf.Instruction {
		return []bpf.Instruction{
			load(argsOffset + 8*flags), bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: unix.MSG_NOSIGNAL, SkipTrue: 1}, hold, allow,
		}
	}

	program := []bpf.Instruction{
		load(archOffset), bpf.JumpIf{Val: arch, SkipTrue: 1}, allow, load(numberOffset),
	}
	on := func(number uint32, body ...bpf.Instruction) {
		program = append(append(program, bpf.JumpIf{Val: number, SkipFalse: uint8(len(body))}), body...)
	}
	on(unix.SYS_CONNECT, hold)
	on(unix.SYS_SENDTO, load(argsOffset+8*5), bpf.JumpIf{Val: 0, SkipTrue: 1}, hold, allow)
	on(unix.SYS_SENDMSG, unlessQuiet(2)...)
	on(unix.SYS_SENDMMSG, unlessQuiet(3)...)
	// Without io_uring, programs fall back on the calls above.
	on(unix.SYS_IO_URING_SETUP, answer(unix.ENOSYS))
	// Swap belongs to the host. Installers turn it off, so that has to seem to work.
	on(unix.SYS_SWAPOFF, answer(0))
	on(unix.SYS_SWAPON, answer(unix.EPERM))
	return append(program, allow)
}
