package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"github.com/proxygate/proxygate/fixtures/engine"
)

// Python is a version of Python as major*100 + minor, such as 311. It is 0 if a node has none.
type Python int

func (p Python) String() string { return fmt.Sprintf("%d.%d", p/100, p%100) }

// Node is a node's name and the Python that Ansible's modules run under there.
type Node struct {
	Name   string
	Python Python
}

// ansible describes the Ansible of a built-in controller, and the Pythons that it can manage.
type ansible struct {
	Core   string `yaml:"core"`
	Oldest Python `yaml:"oldest_python"`
	// Newest is the last Python under which all modules work. From Broken on, none does. Either is 0 if none is known.
	Newest Python `yaml:"newest_python"`
	Broken Python `yaml:"broken_python"`
}

func (a ansible) runsModules(n Node) bool {
	return n.Python == 0 || n.Python >= a.Oldest && (a.Broken == 0 || n.Python < a.Broken)
}

func (a ansible) fits(n Node) bool {
	return a.runsModules(n) && (a.Newest == 0 || n.Python <= a.Newest)
}

// controllerChoices are in order of preference. Between them they cover every Python that ansible-debian11 does.
var controllerChoices = []string{DefaultController, "ansible-debian13"}

// ChooseController returns the built-in controller whose Ansible fits the Python of every node.
func ChooseController(nodes []Node) (string, error) {
	var reasons []string
	for _, name := range controllerChoices {
		a := recipes()[name].Ansible
		misfit := slices.IndexFunc(nodes, func(n Node) bool { return !a.fits(n) })
		if misfit < 0 {
			return name, nil
		}
		reasons = append(reasons, describeMisfit(name, nodes[misfit]))
	}
	return "", fmt.Errorf("no built-in controller fits all the nodes: %s. "+
		"Set ansible.image, or pin an ansible-core that supports them all in ansible.requirements", strings.Join(reasons, ", and "))
}

// CheckController fails if the controller that the user named can run no module on a node.
// If only some modules would fail, it returns a warning. It knows only the built-in controllers.
func CheckController(name string, nodes []Node) (warning string, err error) {
	a := recipes()[name].Ansible
	if a == nil {
		return "", nil
	}
	const advice = "Leave ansible.image out to get a controller that fits"
	for _, n := range nodes {
		if !a.runsModules(n) {
			return "", fmt.Errorf("%s, and can run no module there. %s", describeMisfit(name, n), advice)
		}
		if !a.fits(n) {
			warning = fmt.Sprintf("%s, so get_url and uri will fail there on https URLs. %s.", describeMisfit(name, n), advice)
		}
	}
	return warning, nil
}

func describeMisfit(controller string, n Node) string {
	return fmt.Sprintf("%s (ansible-core %s) does not support Python %s on node %s", controller, recipes()[controller].Ansible.Core, n.Python, n.Name)
}

var ansibleRequirement = regexp.MustCompile(`(?im)^[\s\x{feff}]*ansible([-_.](core|base))?\s*([=<>~!;@#\[]|$)`)

// BringsAnsible reports whether the spec's pip requirements replace the image's own Ansible.
func (s Spec) BringsAnsible() bool {
	// Validate reports a file that cannot be read.
	requirements, _ := os.ReadFile(s.Requirements)
	return ansibleRequirement.Match(requirements)
}

// BuiltInPython returns the Python of a built-in node image. It is 0 for any other image, and for one that may be imitated.
func BuiltInPython(name string) Python {
	if r := recipes()[name]; r.Imitation == nil {
		return r.Python
	}
	return 0
}

// PythonOf returns the version of an image's /usr/bin/python3, which is the one that a lab tells Ansible to use.
// name is the image's name in the scenario. Only a user's own image has to be started to find out.
func PythonOf(ctx context.Context, e *engine.Engine, name string, image Image) (Python, error) {
	if python := recipes()[cmp.Or(image.ImitatedBy, name)].Python; python != 0 {
		return python, nil
	}
	// The exit status carries the minor version. It is 0 where there is no Python, which a playbook may install itself.
	const probe = `[ ! -x /usr/bin/python3 ] || exec /usr/bin/python3 -c 'import sys; sys.exit(100 + sys.version_info[1])'`
	id, remove, err := e.Create(ctx,
		&container.Config{Image: image.ID, User: "0", Entrypoint: []string{"/bin/sh", "-c", probe}},
		&container.HostConfig{NetworkMode: "none"})
	if err == nil {
		defer remove()
		err = e.Run(ctx, id)
	}
	if exit, ran := errors.AsType[engine.ExitError](err); ran && exit.Status >= 100 && exit.Status < 125 {
		return Python(300 + exit.Status - 100), nil
	}
	if err != nil {
		return 0, fmt.Errorf("find the Python version of image %s: %w", name, err)
	}
	return 0, nil
}
