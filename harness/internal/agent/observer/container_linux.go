package observer

import (
	"errors"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings"
)

// A container has a cgroup of its own, so its processes are in no unit. The unit or task that it belongs
// to is found through its monitor: the nearest ancestor outside it, such as conmon or a containerd shim.
// If an engine started the monitor, the container belongs to the client that asked the engine for it.

var (
	engineSockets = map[string]engine{"docker.sock": docker, "containerd.sock": containerd, "podman.sock": podman}
	engineUnits   = []string{"docker.service", "containerd.service", "podman.service"}
)

// maxClients and maxKnown bound memory on a node that polls its engine or starts container after container.
const (
	maxClients = 1000
	maxKnown   = 1000
)

// origin is what started a container.
type origin struct {
	unit  string
	task  string
	since time.Time
	// parents starts with the starting process itself.
	parents []evidence.Parent
}

func originOf(pid int, unit string) origin {
	variables, _ := readList(pid, "environ")
	task, since := taskOf(pid, variables)
	return origin{unit: unit, task: task, since: since, parents: describeParents(lineagePIDs(pid), nil)}
}

// containers finds out who started each of a node's containers. It is safe for concurrent use.
type containers struct {
	// root and mounts are the node's root folder and mount namespace.
	root   os.FileInfo
	mounts string

	mu      sync.Mutex
	clients []*engineClient
	known   map[processID]origin
}

// processID tells a process from a later one with the same PID.
type processID struct {
	pid     int
	started uint64
}

func newContainers() (*containers, error) {
	root, rootErr := os.Stat("/")
	mounts, mountsErr := os.Readlink("/proc/self/ns/mnt")
	return &containers{root: root, mounts: mounts, known: map[processID]origin{}}, errors.Join(rootErr, mountsErr)
}

// contains reports whether a process is in a container. A sandboxed service has
// only mounts of its own, and a daemon that calls chroot has only a root of its own.
func (c *containers) contains(pid int) bool {
	if mounts, err := os.Readlink(procPath(pid, "ns/mnt")); err != nil || mounts == c.mounts {
		return false
	}
	root, err := os.Stat(procPath(pid, "root"))
	return err == nil && !os.SameFile(root, c.root)
}

// assign gives a container's process the unit that started the container, and
// returns the container's origin. For any other process it returns nil.
func (c *containers) assign(actor *evidence.Actor) *origin {
	if !c.contains(actor.PID) {
		return nil
	}
	var first procfs.ProcStat
	for stat := range lineage(actor.PID) {
		if c.contains(stat.PID) {
			first = stat
			continue
		}
		monitor, _ := settings.Describe(stat.PID)
		found := c.originOf(first, monitor)
		// A container that runs systemd has units of its own. They are better than none.
		if found.unit != "" || actor.Unit == monitor.Unit {
			actor.Unit = found.unit
		}
		return &found
	}
	return nil
}

// originOf is asked about the first process inside a container, which is its init or a command executed in it.
func (c *containers) originOf(first procfs.ProcStat, monitor evidence.Actor) origin {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := processID{first.PID, first.Starttime}
	found, known := c.known[id]
	if known {
		return found
	}
	found = originOf(monitor.PID, monitor.Unit)
	program := path.Base(monitor.Exe)
	// Podman leaves conmon in the calling unit only if it finds systemd's variables in its own environment.
	if slices.Contains(engineUnits, monitor.Unit) || strings.HasPrefix(program, "containerd-shim") || program == "conmon" && monitor.Unit == "" {
		c.noteExits()
		if client := starter(c.clients, StartTime(first), cluesOf(first.PID, monitor)); client != nil {
			found = client.origin
		} else if slices.Contains(engineUnits, monitor.Unit) {
			// The engine's own permission to use the proxy does not extend to its containers.
			found.unit = ""
		}
	}
	if len(c.known) == maxKnown {
		clear(c.known)
	}
	c.known[id] = found
	return found
}

// parents lists the ancestors of a process. For one in a container, those of the container's origin follow the ones inside it.
func (c *containers) parents(pid int, variables environment, container *origin) []evidence.Parent {
	pids := slices.DeleteFunc(lineagePIDs(pid), func(other int) bool { return other == pid || container != nil && !c.contains(other) })
	parents := describeParents(pids, variables)
	if container != nil && !hasProxy(parents) {
		parents = append(parents, container.parents...)
	}
	return parents
}

// noteConnection is told of every connection to a Unix socket, and remembers the processes that may start a container.
func (c *containers) noteConnection(thread int, socket string) {
	exe, _ := os.Readlink(procPath(thread, "exe"))
	kind := engineSockets[path.Base(socket)]
	// Podman has no daemon to connect to, but it does connect to systemd or the journal.
	if path.Base(exe) == "podman" {
		kind = podman
	}
	if kind == noEngine {
		return
	}
	pid, err := processOf(thread)
	if err != nil {
		return
	}
	args, _ := readList(pid, "cmdline")
	if !mayStartContainers(path.Base(exe), args) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteExits()
	at := slices.IndexFunc(c.clients, func(client *engineClient) bool { return client.pid == pid && client.ended.IsZero() })
	if at >= 0 {
		c.clients[at].connect(time.Now())
		return
	}
	actor, _ := settings.Describe(pid)
	folder, _ := os.Readlink(procPath(pid, "cwd"))
	client := &engineClient{pid: pid, engine: kind, origin: originOf(pid, actor.Unit), words: commandWords(args, folder)}
	client.connect(time.Now())
	c.clients = append(c.clients[max(0, len(c.clients)+1-maxClients):], client)
}

// checkClients is called several times a second, so that a client's end is known closely enough.
func (c *containers) checkClients() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteExits()
}

func (c *containers) noteExits() {
	for _, client := range c.clients {
		if client.ended.IsZero() && exited(client.pid) {
			client.ended = time.Now()
		}
	}
}

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// dockerFolder is where Docker keeps a container's name, image and labels. The bundle mounts files from there.
	dockerFolder = regexp.MustCompile(`"(/[^"]*/containers/[0-9a-f]{64})/`)
	// containerName is a name as Docker or nerdctl stores it.
	containerName = regexp.MustCompile(`"(?:Name":"/|nerdctl/name":")([^"]+)"`)
)

func cluesOf(first int, monitor evidence.Actor) clues {
	command, _ := readList(first, "cmdline")
	monitorArgs, _ := readList(monitor.PID, "cmdline")
	option := func(name string) string {
		if at := slices.Index(monitorArgs, name); at >= 0 && at+1 < len(monitorArgs) {
			return monitorArgs[at+1]
		}
		return ""
	}
	// A shim runs in the container's OCI bundle. conmon is given the bundle and the name.
	c := clues{engine: containerd, names: map[string]bool{}, words: map[string]bool{}}
	bundle, id := procPath(monitor.PID, "cwd"), option("-id")
	switch {
	case path.Base(monitor.Exe) == "conmon":
		c.engine, bundle, id, c.names[option("-n")] = podman, option("-b"), option("-c"), true
	case monitor.Unit == "podman.service":
		c.engine = podman
	case option("-namespace") == "moby" || monitor.Unit == "docker.service":
		c.engine = docker
	}
	config, _ := os.ReadFile(path.Join(bundle, "config.json"))
	if folder := dockerFolder.FindSubmatch(config); folder != nil {
		for _, name := range []string{"config.v2.json", "hostconfig.json"} {
			more, _ := os.ReadFile(path.Join(string(folder[1]), name))
			config = append(config, more...)
		}
	}

	const shortID = 12
	c.names[id], c.names[id[:min(shortID, len(id))]] = true, true
	for _, name := range containerName.FindAllSubmatch(config, -1) {
		c.names[string(name[1])] = true
	}
	maps.Copy(c.words, c.names)
	for _, word := range command {
		c.words[word] = true
	}
	for _, quoted := range jsonString.FindAll(config, -1) {
		if word, err := strconv.Unquote(string(quoted)); err == nil {
			c.words[word] = true
		}
	}
	return c
}
