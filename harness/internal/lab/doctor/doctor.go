// Package doctor tells whether labs can run on an engine, and what to do if not.
// It asks only the engine, which may be on another machine.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/internal/lab/image"
)

// State is the outcome of a check.
type State string

// Only Failed means that no lab can run.
const (
	OK      State = "ok"
	Warning State = "warning"
	Failed  State = "failed"
)

// Check is one thing that was looked at. It has a Remedy unless it is OK.
type Check struct {
	Name   string
	State  State
	Found  string
	Remedy string
}

// Examine runs every check. It builds and pulls nothing.
func Examine(ctx context.Context) []Check {
	e, err := engine.Connect(ctx)
	if err != nil {
		return []Check{{"engine", Failed, err.Error(), "start an engine (Docker 20.10 or later) that this user may use"}}
	}
	defer e.Close()

	info, err := e.Client.Info(ctx, client.InfoOptions{})
	var images []image.Status
	if err == nil {
		images, err = image.List(ctx, e)
	}
	if err != nil {
		return []Check{{"engine", Failed, err.Error(), "look at the engine's log, and restart it"}}
	}
	checks := []Check{
		{Name: "engine", State: OK, Found: fmt.Sprintf("%s, API %s, linux/%s, at %s", e.Version, e.Client.ClientVersion(), e.Arch, e.Host)},
		checkRoot(info.Info),
		checkCgroups(info.Info),
		checkKernel(info.Info),
		checkSeccomp(info.Info),
		checkLinks(ctx, e, images),
	}
	return append(checks, checkImages(images)...)
}

func hasOption(info system.Info, name string) bool {
	return slices.ContainsFunc(info.SecurityOptions, func(option string) bool {
		return slices.Contains(strings.Split(option, ","), "name="+name)
	})
}

func checkRoot(info system.Info) Check {
	const remedy = "if nodes do not boot, set DOCKER_HOST to an engine that runs as root without user namespaces"
	switch {
	case hasOption(info, "rootless"):
		return Check{"privileges", Warning, "the engine is rootless, which is untested", remedy}
	case hasOption(info, "userns"):
		return Check{"privileges", Warning, "the engine remaps user ids, which is untested", remedy}
	}
	return Check{Name: "privileges", State: OK, Found: "the engine runs as root"}
}

func checkCgroups(info system.Info) Check {
	switch {
	case info.CgroupDriver == "none":
		return Check{"cgroups", Failed, "the engine has none, and systemd in a node needs them", "use an engine that runs as root, or boot its host with cgroup v2"}
	case info.CgroupVersion == "":
		return Check{"cgroups", Warning, "the engine does not give their version", "if nodes do not boot, upgrade to Docker 20.10 or later"}
	}
	return Check{Name: "cgroups", State: OK, Found: fmt.Sprintf("v%s, %s driver", info.CgroupVersion, info.CgroupDriver)}
}

// checkKernel wants 5.5 for a seccomp notification that lets the call continue, and 5.6 for pidfd_getfd.
func checkKernel(info system.Info) Check {
	const remedy = "run the engine on Linux 5.6 or later"
	var major, minor int
	if _, err := fmt.Sscanf(info.KernelVersion, "%d.%d", &major, &minor); err != nil {
		return Check{"kernel", Warning, fmt.Sprintf("cannot read the version %q", info.KernelVersion), remedy}
	}
	if major < 5 || major == 5 && minor < 6 {
		return Check{"kernel", Failed, info.KernelVersion + " is too old for the observer (seccomp user notification, pidfd_getfd)", remedy}
	}
	return Check{Name: "kernel", State: OK, Found: info.KernelVersion}
}

func checkSeccomp(info system.Info) Check {
	if !hasOption(info, "seccomp") {
		return Check{"seccomp", Failed, "the engine has none, and the observer sees connections through it", "use a kernel with CONFIG_SECCOMP_FILTER and an engine built with seccomp"}
	}
	return Check{Name: "seccomp", State: OK, Found: "available"}
}

// checkImages covers the default images and any that are built. A missing one only delays a run.
func checkImages(images []image.Status) []Check {
	var checks []Check
	for _, status := range images {
		name := "image " + status.Name
		switch {
		case status.Image.ID != "":
			checks = append(checks, Check{Name: name, State: OK, Found: status.Image.Ref})
		case status.Name == image.DefaultNode || status.Name == image.DefaultController:
			checks = append(checks, Check{name, Warning, "will be built on first use, " + status.Plan, "proxygate images " + status.Name})
		}
	}
	return checks
}
