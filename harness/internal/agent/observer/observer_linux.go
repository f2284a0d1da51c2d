package observer

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/agent/netcfg"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// maxBacklog bounds memory if nobody drains the observer.
const maxBacklog = 500_000

// Observer collects the attempts of the processes under its filters.
type Observer struct {
	proxies   []netip.AddrPort
	resolvers []netip.Addr
	// exe and netns are the observer's own.
	exe, netns string
	containers *containers
	lookups    *lookups

	dnsMu sync.Mutex
	dns   *netcfg.Capture

	mu           sync.Mutex
	attempts     []wire.Attempt
	standInCalls []wire.StandInCall
	lost         string
}

// New makes an observer for a node that has these proxies and DNS servers.
func New(proxies []netip.AddrPort, resolvers []netip.Addr) (*Observer, error) {
	exe, exeErr := os.Readlink("/proc/self/exe")
	netns, netnsErr := os.Readlink("/proc/self/ns/net")
	containers, containersErr := newContainers()
	dns, dnsErr := netcfg.NewCapture(0, dnsPackets)
	o := &Observer{proxies: proxies, resolvers: resolvers, exe: exe, netns: netns, containers: containers, lookups: newLookups(), dns: dns}
	return o, errors.Join(exeErr, netnsErr, containersErr, dnsErr)
}

// Drain returns the attempts since the last call. Every attempt that the kernel
// has acted on is among them, or Lost says why not. See wire.Drain for endOfStep.
func (o *Observer) Drain(endOfStep bool) wire.Observations {
	o.containers.checkClients()
	failed, err := o.failedLookups(endOfStep)
	o.mu.Lock()
	defer o.mu.Unlock()
	seen := wire.Observations{Attempts: o.attempts, StandInCalls: o.standInCalls, FailedLookups: failed, Lost: o.lost}
	if err != nil && seen.Lost == "" {
		seen.Lost = fmt.Sprintf("DNS queries could not be read: %v", err)
	}
	o.attempts, o.standInCalls, o.lost = nil, nil, ""
	return seen
}

func (o *Observer) failedLookups(endOfStep bool) ([]wire.FailedLookup, error) {
	o.dnsMu.Lock()
	defer o.dnsMu.Unlock()
	// The packets are read second, so that they include the last answer to a process that has ended.
	ended := slices.DeleteFunc(o.lookups.pids(), func(pid int) bool { return !exited(pid) })
	err := o.dns.Read(o.lookups.add)
	// Programs look up their own host's name for their logs and greetings.
	self, _ := os.Hostname()
	return slices.DeleteFunc(o.lookups.takeFailed(time.Now(), ended, endOfStep), func(failed wire.FailedLookup) bool {
		return strings.EqualFold(failed.Name, self)
	}), err
}

// LookingUp reports whether a DNS query is so recent that its answer may still come.
func (o *Observer) LookingUp() bool { return o.lookups.underWay(time.Now()) }

// notification is struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	_     int32
	flags uint32
}

// Watch serves one filter's descriptor until its last process has ended, and closes it.
func (o *Observer) Watch(listener int) {
	defer unix.Close(listener)
	// Since Linux 6.6 the held process can hand its CPU straight to us. It is only faster.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		_, err := unix.Poll(ready, -1)
		if err == nil && ready[0].Revents&unix.POLLHUP != 0 {
			return
		}
		var held notification
		if err == nil {
			err = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&held))
		}
		switch {
		case err == nil:
			o.handle(listener, &held)
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.ENOENT): // a signal got there first
		default:
			o.mu.Lock()
			o.lost = fmt.Sprintf("the kernel stopped reporting connections: %v", err)
			o.mu.Unlock()
			return
		}
	}
}

func (o *Observer) handle(listener int, held *notification) {
	attempts, err := o.inspect(held)

	// The process is released and its attempt recorded under one lock, so Drain cannot miss a call that the kernel has acted on.
	o.mu.Lock()
	defer o.mu.Unlock()
	release := response{id: held.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	sendErr := error(unix.EINTR)
	for errors.Is(sendErr, unix.EINTR) {
		sendErr = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&release))
	}
	switch {
	case errors.Is(sendErr, unix.ENOENT): // killed, or interrupted and about to call again
	case sendErr != nil || err != nil:
		o.lost = fmt.Sprintf("a connection by process %d could not be examined: %v", held.thread, errors.Join(sendErr, err))
	case len(o.attempts) >= maxBacklog:
		o.lost = "connections were opened faster than they could be recorded"
	default:
		o.attempts = append(o.attempts, attempts...)
	}
}

// inspect gives an attempt for each IP address that the held call names.
func (o *Observer) inspect(held *notification) ([]wire.Attempt, error) {
	targets, socketPath, err := destinations(held)
	if socketPath != "" && held.number == unix.SYS_CONNECT {
		o.containers.noteConnection(int(held.thread), socketPath)
		if strings.HasSuffix(socketPath, nscdSocket) {
			o.noteLookupWithoutDNS(int(held.thread))
		}
	}
	if err != nil || len(targets) == 0 {
		return nil, err
	}
	pid, err := processOf(int(held.thread))
	if err != nil {
		return nil, err
	}
	s, err := borrowSocket(pid, int(held.args[0]))
	if errors.Is(err, unix.EBADF) {
		return nil, nil // the call is about to fail the same way
	} else if err != nil {
		return nil, err
	}
	defer s.close()
	protocol, matters := s.protocol()
	if !matters {
		return nil, nil
	}

	first := targets[0]
	attempt := wire.Attempt{Time: time.Now(), To: first, Protocol: protocol, Intent: protocol != "" && held.number == unix.SYS_CONNECT}
	var resolver resolverConfig
	isQuery := first.Port() == dnsPort && first.Addr() != dockerResolver && !onlyLooksUp(pid)
	if isQuery {
		resolver = readResolverConfig(pid)
		isQuery = protocol == wire.UDP || resolver.overTCP
	} else {
		o.lookups.dialled(pid)
	}
	if targets = slices.DeleteFunc(targets, o.isLabResolver); len(targets) == 0 && !isQuery {
		return nil, nil
	}
	toProxy := protocol == "" && slices.Contains(o.proxies, first)
	if toProxy || isQuery {
		attempt.Port = s.reservePort()
	}
	// Reading the parents would double the cost of the many connections that are plainly internal.
	mayBeOutside := isQuery || first.Addr().IsGlobalUnicast() && !wire.InSubnets(first.Addr())
	if err := o.identify(pid, &attempt, mayBeOutside); err != nil {
		return nil, err
	}
	if isQuery {
		o.lookups.expect(attempt, resolver)
	}
	attempts := make([]wire.Attempt, len(targets))
	for i, to := range targets {
		attempt.To = to
		attempts[i] = attempt
	}
	return attempts, nil
}

// isLabResolver reports whether an address is the lab's DNS server, or a local one. Asking those is no flow.
func (o *Observer) isLabResolver(to netip.AddrPort) bool {
	return to.Port() == dnsPort && (to.Addr().IsLoopback() || slices.Contains(o.resolvers, to.Addr()))
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}
