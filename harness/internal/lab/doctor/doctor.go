// Package doctor tells whether labs can run on an engine, and what to do if not.
// It tries each thing in a container, because the engine may be on another machine and a version number proves little.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/internal/lab/image"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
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

// Examine runs every check. It pulls nothing and builds no node image.
func Examine(ctx context.Context) []Check {
	e, err := engine.Connect(ctx)
	if err != nil {
		return []Check{{"engine", Failed, err.Error(), "start an engine (Docker 20.10 or later) that this user may use"}}
	}
	defer e.Close()

	answer, err := e.Client.Info(ctx, client.InfoOptions{})
	var images []image.Status
	if err == nil {
		images, err = image.List(ctx, e)
	}
	if err != nil {
		return []Check{{"engine", Failed, err.Error(), "look at the engine's log, and restart it"}}
	}
	info := answer.Info
	checks := []Check{
		{Name: "engine", State: OK, Found: fmt.Sprintf("%s, API %s, linux/%s, kernel %s, at %s",
			e.Version, e.Client.ClientVersion(), e.Arch, info.KernelVersion, e.Host)},
		checkRoot(info),
	}
	for _, p := range probes(info) {
		limited, cancel := context.WithTimeout(ctx, 2*time.Minute)
		checks = append(checks, p.outcome(lab.Probe(limited, e, p.what)))
		cancel()
	}
	if !slices.ContainsFunc(checks, func(c Check) bool { return c.State == Failed }) {
		checks = append(checks, checkLab(ctx, images))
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

// probe is a check that needs no node image.
type probe struct {
	name string
	what wire.Probe
	// ability completes "a container can" and "a container cannot".
	ability, remedy string
}

func probes(info system.Info) []probe {
	return []probe{
		{"cgroups", wire.ProbeMounts, fmt.Sprintf("set up a node's mounts and create a cgroup (v%s, %s driver)", info.CgroupVersion, info.CgroupDriver),
			"use an engine that runs as root and lets containers have the SYS_ADMIN capability"},
		{"network", wire.ProbeNetwork, "create a bridge and a veth pair", "on the engine's host: modprobe -a bridge veth"},
		{"observer", wire.ProbeObserver, "install the seccomp filter and see a process connect",
			"run the engine on Linux 5.6 or later, and not under another seccomp listener; on WSL 2, set networkingMode=nat in .wslconfig"},
	}
}

func (p probe) outcome(err error) Check {
	if exit, ran := errors.AsType[engine.ExitError](err); ran {
		return Check{p.name, Failed, fmt.Sprintf("a container cannot %s:\n%s", p.ability, strings.TrimSpace(exit.Output)), p.remedy}
	}
	if err != nil {
		return Check{p.name, Failed, "the engine could not run a container: " + err.Error(), "look at the engine's log and settings"}
	}
	return Check{Name: p.name, State: OK, Found: "a container can " + p.ability}
}

// checkLab starts a lab of one node, on the default image if that is built, and removes it.
func checkLab(ctx context.Context, images []image.Status) Check {
	var name string
	for _, status := range images {
		if status.Image.ID != "" && !status.Controller && (name == "" || status.Name == image.DefaultNode) {
			name = status.Name
		}
	}
	if name == "" {
		return Check{"lab", Warning, "no lab was started, because no node image is built yet", "proxygate images " + image.DefaultNode + ", then proxygate doctor again"}
	}
	if err := startLab(ctx, name); err != nil {
		return Check{"lab", Failed, err.Error(), "look at the engine's log and settings"}
	}
	return Check{Name: "lab", State: OK, Found: fmt.Sprintf("a %s node booted systemd, and its proxied and direct connections were recorded", name)}
}

func startLab(ctx context.Context, imageName string) error {
	out, err := os.MkdirTemp("", "proxygate-doctor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(out)
	trial, err := lab.Start(ctx, &scenario.Scenario{Version: 1, Name: "doctor", Nodes: []scenario.Node{{Name: "n1", Image: imageName}}}, lab.Options{Out: out})
	if err != nil {
		return err
	}
	return trial.Close()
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
