package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// privateSocket is where `make engine` listens.
const privateSocket = "/run/proxygate/docker.sock"

// usualSockets are in order of preference. fixtures/engine.sh tries the same.
func usualSockets(getenv func(string) string) []string {
	user := cmp.Or(getenv("XDG_RUNTIME_DIR"), "/run/user/"+strconv.Itoa(os.Getuid()))
	return []string{
		"/var/run/docker.sock",
		user + "/docker.sock",
		getenv("HOME") + "/.docker/run/docker.sock",
		getenv("HOME") + "/.docker/desktop/docker.sock",
		"/run/podman/podman.sock",
		user + "/podman/podman.sock",
		privateSocket,
	}
}

// chosenHost is the engine that the docker command would use, or "" if the user has chosen none.
func chosenHost(getenv func(string) string) (host, chosenBy string, err error) {
	if host := getenv("DOCKER_HOST"); host != "" {
		return host, "DOCKER_HOST", nil
	}
	dir := cmp.Or(getenv("DOCKER_CONFIG"), getenv("HOME")+"/.docker")
	name := getenv("DOCKER_CONTEXT")
	if name == "" {
		var config struct{ CurrentContext string }
		// The docker command too carries on without a config that it cannot read.
		_ = readJSON(filepath.Join(dir, "config.json"), &config)
		name = config.CurrentContext
	}
	if name == "" || name == "default" {
		return "", "", nil
	}

	chosenBy = fmt.Sprintf("the Docker context %q", name)
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	if err := readJSON(filepath.Join(dir, "contexts", "meta", id, "meta.json"), &meta); err != nil {
		return "", "", fmt.Errorf("cannot read %s: %w", chosenBy, err)
	}
	if meta.Endpoints.Docker.Host == "" {
		return "", "", fmt.Errorf("%s names no engine", chosenBy)
	}
	if certs := filepath.Join(dir, "contexts", "tls", id, "docker"); exists(certs) {
		return "", "", fmt.Errorf("%s uses TLS: set DOCKER_HOST=%s DOCKER_TLS_VERIFY=1 DOCKER_CERT_PATH=%s instead",
			chosenBy, meta.Endpoints.Docker.Host, certs)
	}
	return meta.Endpoints.Docker.Host, chosenBy, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
