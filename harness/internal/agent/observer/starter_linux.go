package observer

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// engine is a kind of container engine.
type engine int

const (
	noEngine engine = iota
	docker
	containerd
	podman
)

// clues is what a client's command line could say about a container.
type clues struct {
	engine engine
	// names has the container's name and ID. words also has its image, command, variables, mounts and labels.
	names, words map[string]bool
}

// engineClient is a process that has talked to a container engine. Its requests cannot be
// read, so it is matched with a container by when it ran and by what its command line says.
type engineClient struct {
	pid    int
	origin origin
	engine engine
	words  []string
	// connected holds the times of its first and its latest connections. ended is zero while it runs.
	connected []time.Time
	ended     time.Time
}

// connect keeps the early connections, which start a container, of a client that goes on connecting for ever.
func (c *engineClient) connect(at time.Time) {
	const kept = 64
	if len(c.connected) == kept {
		c.connected = slices.Delete(c.connected, kept/2, kept/2+1)
	}
	c.connected = append(c.connected, at)
}

var (
	engineDaemons  = []string{"dockerd", "containerd", "buildkitd", "kubelet", "cri-dockerd", "crictl"}
	engineCommands = []string{"docker", "docker-compose", "docker-buildx", "podman", "podman-remote", "nerdctl", "ctr", "buildctl"}
	startingVerbs  = []string{"run", "start", "restart", "exec", "up", "play", "build", "bake"}
)

// mayStartContainers leaves out the engines themselves, and commands such as "docker ps". Any other program may be using an engine's API.
func mayStartContainers(program string, args []string) bool {
	if slices.Contains(engineCommands, program) {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(startingVerbs, arg) })
	}
	return !slices.Contains(engineDaemons, program) && !strings.HasPrefix(program, "containerd-shim")
}

// commandWords gives the working folder, which Compose puts in a label, and the values on a command line.
func commandWords(args []string, folder string) (words []string) {
	if folder != "/" && folder != "/root" {
		words = append(words, folder)
	}
	for _, arg := range args[1:] {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if arg != "" && !slices.Contains(startingVerbs, arg) {
			words = append(slices.DeleteFunc(words, func(word string) bool { return word == arg }), arg)
		}
	}
	return words
}

// startDelay is how long after a client's last connection its container may start.
const startDelay = 30 * time.Second

// starter picks the client that most likely asked for a container, or nil. It prefers one that was
// running and had just connected when the container started, and among those the one whose command line
// fits the container best. An earlier client counts if it fits: engines restart containers by themselves.
func starter(clients []*engineClient, started time.Time, container clues) *engineClient {
	type candidate struct {
		*engineClient
		// A command line ends with its container's command, image or name, so the last word counts most.
		active, lastFits, names, fits, misfits int
		lastConnected                          time.Time
	}
	var candidates []candidate
	for _, client := range clients {
		before, _ := slices.BinarySearchFunc(client.connected, started, time.Time.Compare)
		if before == 0 || client.engine != container.engine {
			continue
		}
		c := candidate{engineClient: client, lastConnected: client.connected[before-1]}
		for _, word := range client.words {
			if container.names[word] {
				c.names = 1
			}
			if container.words[word] {
				c.fits, c.lastFits = c.fits+1, 1
			} else {
				c.misfits, c.lastFits = c.misfits+1, 0
			}
		}
		running := client.ended.IsZero() || client.ended.After(started)
		if running && started.Sub(c.lastConnected) < startDelay {
			c.active = 1
		}
		if running || c.fits > 0 {
			candidates = append(candidates, c)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	return slices.MaxFunc(candidates, func(a, b candidate) int {
		return cmp.Or(a.active-b.active, a.lastFits-b.lastFits, a.names-b.names, a.fits-b.fits, b.misfits-a.misfits, a.lastConnected.Compare(b.lastConnected))
	}).engineClient
}
