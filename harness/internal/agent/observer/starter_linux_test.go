package observer

import (
	"strings"
	"testing"
	"time"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

func TestWhoStartedAContainer(t *testing.T) {
	// The container starts at second 100. A client that has not ended has 0 there.
	type ran struct {
		command          string
		connected, ended int
	}
	container := clues{docker, map[string]bool{"web": true}, map[string]bool{"web": true, "app:1": true, "A=1": true}}
	for name, c := range map[string]struct {
		clients []ran
		want    int
	}{
		"the one that names it, though another connected later":    {[]ran{{"docker run --name=web app:1", 98, 0}, {"docker run --name db db:1", 99, 0}}, 0},
		"the one that gave it its variables":                       {[]ran{{"docker run -e A=1 app:1", 98, 0}, {"docker run app:1", 99, 0}}, 0},
		"not one that gave other variables":                        {[]ran{{"docker run app:1", 98, 0}, {"docker run -e B=2 app:1", 99, 0}}, 0},
		"a command that has ended since":                           {[]ran{{"docker start web", 99, 101}}, 0},
		"a program on the API, not an earlier command":             {[]ran{{"docker run app:1", 90, 95}, {"python3 module.py", 99, 101}}, 1},
		"a command, not a program that polls":                      {[]ran{{"docker start web", 98, 101}, {"cadvisor", 99, 0}}, 0},
		"not a command that has long been attached to another":     {[]ran{{"docker run -e A=1 app:1", 10, 0}, {"docker start web", 99, 101}}, 1},
		"its first starter, when the engine restarts it":           {[]ran{{"docker run -d --name web app:1", 10, 11}, {"docker run db:1", 20, 0}}, 0},
		"the one that names it, though another has more in common": {[]ran{{"docker start web", 98, 0}, {"docker run -e A=1 app:1", 99, 0}}, 0},
		"not one that only links to it":                            {[]ran{{"docker run app:1", 98, 0}, {"docker run --link web db:1", 99, 0}}, 0},
		"nobody who uses another engine":                           {[]ran{{"podman run --name web app:1", 99, 0}}, -1},
		"nobody who came later":                                    {[]ran{{"docker exec web true", 101, 0}}, -1},
		"nobody who had ended and does not fit":                    {[]ran{{"docker run db:1", 90, 95}}, -1},
	} {
		var clients []*engineClient
		for i, r := range c.clients {
			client := &engineClient{pid: i, engine: docker, words: commandWords(strings.Fields(r.command), "/")}
			if strings.HasPrefix(r.command, "podman") {
				client.engine = podman
			}
			if client.connect(second(r.connected)); r.ended != 0 {
				client.ended = second(r.ended)
			}
			clients = append(clients, client)
		}
		got := -1
		if client := starter(clients, second(100), container); client != nil {
			got = client.pid
		}
		if got != c.want {
			t.Errorf("%s: got client %d, want %d", name, got, c.want)
		}
	}
}

func TestWhoMayStartContainers(t *testing.T) {
	for command, want := range map[string]bool{
		"docker run app": true, "docker-compose -f a.yml up -d": true, "ctr task start a": true, "python3 deploy.py": true,
		"docker ps": false, "podman logs -f web": false, "dockerd": false, "containerd-shim-runc-v2 start": false,
	} {
		if args := strings.Fields(command); mayStartContainers(args[0], args) != want {
			t.Errorf("%s: want %v", command, want)
		}
	}
}
