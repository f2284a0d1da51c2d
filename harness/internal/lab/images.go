package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/lab/image"
	"github.com/proxygate/proxygate/harness/scenario"
)

// ensureImages builds or pulls the images of the members that have none yet.
func (l *Lab) ensureImages(ctx context.Context, members []*member) error {
	found := map[string]image.Image{}
	for _, m := range members {
		if m.image.ID != "" {
			continue
		}
		if m.controller() {
			if err := l.fitController(ctx, &m.spec); err != nil {
				return err
			}
		}
		key := fmt.Sprint(m.spec)
		if _, ok := found[key]; !ok {
			built, err := image.Ensure(ctx, l.containers.engine, m.spec, notes(l.options.Progress))
			if err != nil {
				return fmt.Errorf("the image of %s: %w", m.Name, err)
			}
			found[key] = built
		}
		m.image = found[key]
	}
	return nil
}

// fitController chooses the controller's image by the nodes' Pythons, or checks the one that the scenario names.
func (l *Lab) fitController(ctx context.Context, controller *image.Spec) error {
	if controller.BringsAnsible() {
		return nil
	}
	members := l.pick(func(m *member) bool { return !m.controller() })
	if err := l.ensureImages(ctx, members); err != nil {
		return err
	}
	var nodes []image.Node
	pythons := map[string]image.Python{}
	for _, m := range members {
		python, known := pythons[m.image.ID]
		if !known {
			var err error
			if python, err = image.PythonOf(ctx, l.containers.engine, m.spec.Name, m.image); err != nil {
				return err
			}
			pythons[m.image.ID] = python
		}
		nodes = append(nodes, image.Node{Name: m.Name, Python: python})
	}

	var warning string
	var err error
	if l.scenario.Ansible.Image == "" {
		controller.Name, err = image.ChooseController(nodes)
	} else {
		warning, err = image.CheckController(controller.Name, nodes)
	}
	if err != nil {
		return err
	}
	if warning != "" {
		l.options.Progress(Progress{Note: warning})
	}
	return nil
}

// chosenAnsibleEnv keeps an Ansible that the lab chose from rejecting a playbook that older ones accept.
// From core 2.19, a condition that is not a boolean is an error.
func (a action) chosenAnsibleEnv() []string {
	pinned := slices.ContainsFunc(a.members, func(m *member) bool { return m.spec.BringsAnsible() })
	if a.scenario.Ansible.Image != "" || pinned {
		return nil
	}
	return []string{"ANSIBLE_ALLOW_BROKEN_CONDITIONALS=true"}
}

// checkBuiltInController finds, without an engine, a built-in controller that cannot manage a built-in node.
func checkBuiltInController(sc *scenario.Scenario) error {
	var nodes []image.Node
	var controller image.Spec
	for _, m := range membersOf(sc) {
		if m.controller() {
			controller = m.spec
		} else {
			nodes = append(nodes, image.Node{Name: m.Name, Python: image.BuiltInPython(m.spec.Name)})
		}
	}
	if !usesAnsible(sc) || controller.BringsAnsible() {
		return nil
	}
	if _, err := image.CheckController(sc.Ansible.Image, nodes); err != nil {
		return fmt.Errorf("%s: %w", sc.Name, err)
	}
	return nil
}

// notes passes written lines on as progress.
type notes func(Progress)

func (tell notes) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		tell(Progress{Note: strings.TrimSpace(line)})
	}
	return len(p), nil
}
