package process

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The cgroupfs driver writes pod<uid>; the systemd driver writes kubepods-pod<uid>.slice, with _ for -.
var podCgroup = regexp.MustCompile(`kubepods.*?[/-]pod([0-9a-f][0-9a-f_-]{15,})`)

// placeOf finds the service, or else the pod's UID, in the text of /proc/PID/cgroup.
func placeOf(cgroups string) (unit, podUID string) {
	for line := range strings.Lines(cgroups) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		// A path that starts with .. lies outside this cgroup namespace, so its names are another machine's.
		if len(fields) < 3 || strings.HasPrefix(fields[2], "/..") {
			continue
		}
		if strings.Contains(fields[2], "kubepods") {
			if match := podCgroup.FindStringSubmatch(fields[2]); match != nil {
				return "", strings.ReplaceAll(match[1], "_", "-")
			}
		}
		if unit == "" && (fields[1] == "name=systemd" || fields[1] == "") {
			unit = innermostService(fields[2])
		}
	}
	return unit, ""
}

func innermostService(cgroup string) string {
	for _, part := range slices.Backward(strings.Split(cgroup, "/")) {
		switch {
		case strings.HasSuffix(part, ".scope"), strings.HasPrefix(part, "user@"):
			return ""
		case strings.HasSuffix(part, ".service"):
			// systemd puts _ before a name that could clash with a controller's file, such as cpu.service.
			return strings.TrimPrefix(part, "_")
		}
	}
	return ""
}

// podNames maps UIDs to "namespace/name" by the folders that the kubelet makes.
type podNames struct {
	root  string
	known sync.Map
}

var pods = &podNames{root: "/"}

func (p *podNames) name(uid string) string {
	if name, ok := p.known.Load(uid); ok {
		return name.(string)
	}
	entries, _ := os.ReadDir(filepath.Join(p.root, "var/log/pods"))
	for _, entry := range entries {
		if parts := strings.Split(entry.Name(), "_"); len(parts) == 3 {
			p.known.Store(parts[2], parts[0]+"/"+parts[1])
		}
	}
	if name, ok := p.known.Load(uid); ok {
		return name.(string)
	}
	// The logs are kept elsewhere. A service account's token still tells the namespace.
	files, _ := filepath.Glob(filepath.Join(p.root, "var/lib/kubelet/pods", uid, "volumes/kubernetes.io~projected/*/namespace"))
	for _, file := range files {
		if namespace, err := os.ReadFile(file); err == nil {
			return strings.TrimSpace(string(namespace)) + "/" + uid
		}
	}
	return "unknown/" + uid
}
