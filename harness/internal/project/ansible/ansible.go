// Package ansible turns a playbook step into files and a command for the
// controller, and reads the outcome from the news of its callback plugin.
package ansible

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
	"github.com/proxygate/proxygate/harness/scenario"
)

// The controller's folders. Only root can read them, as they hold the proxy's password.
const (
	home          = "/root/proxygate"
	inventoryDir  = home + "/inventory"
	inventoryFile = inventoryDir + "/hosts.yml"
	varsFile      = home + "/vars.json"
)

//go:embed callback.py
var callback []byte

// Host is a running node, with the lab's variables for it.
type Host struct {
	scenario.Node
	Address string
	Lab     map[string]string
}

// Project is a local folder that playbooks run from.
type Project struct {
	// Local is its absolute path, and Playbook the step's playbook relative to it.
	Local, Playbook string
}

// ProjectOf finds the folder that a step needs on the controller. dir is the scenario's folder, absolute.
func ProjectOf(dir string, step scenario.Step) (Project, error) {
	playbook := Resolve(dir, step.Playbook)
	root := dir
	if step.Project != "" {
		root = Resolve(dir, step.Project)
	}
	rel, err := filepath.Rel(root, playbook)
	switch {
	case err == nil && filepath.IsLocal(rel):
		return Project{Local: root, Playbook: filepath.ToSlash(rel)}, nil
	case step.Project != "":
		return Project{}, fmt.Errorf("the playbook %s is not inside the project %s", playbook, root)
	}
	return Project{Local: filepath.Dir(playbook), Playbook: filepath.Base(playbook)}, nil
}

// Resolve makes a scenario's path absolute.
func Resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// Remote is where the project is on the controller.
func (p Project) Remote() string { return path.Join(home, "projects", filepath.ToSlash(p.Local)) }

// Run is one playbook step, ready for the controller.
type Run struct {
	// Files go to the controller after the project.
	Files   []tarball.Entry
	Command wire.Command
}

// Prepare writes the inventory for the hosts that are running now, and the command line.
func Prepare(sc *scenario.Scenario, step scenario.Step, project Project, hosts []Host, lab map[string]string) (Run, error) {
	inventory, err := inventoryOf(sc, hosts, lab)
	if err != nil {
		return Run{}, err
	}
	vars := scenario.Vars{}
	maps.Copy(vars, step.Vars)
	extra, err := json.Marshal(vars)
	if err != nil {
		return Run{}, fmt.Errorf("the vars of step %s: %w", step.Name, err)
	}
	run := Run{Files: []tarball.Entry{
		{To: inventoryFile, Data: inventory},
		{To: varsFile, Data: extra},
		// Beside the playbook it is loaded whatever the project's ansible.cfg says.
		{To: path.Join(project.Remote(), path.Dir(project.Playbook), "callback_plugins", "proxygate_tasks.py"), Data: callback},
	}}
	for _, file := range sc.Ansible.Copy {
		run.Files = append(run.Files, tarball.Entry{To: file.To, From: Resolve(sc.Dir, file.From)})
	}
	if sc.Ansible.GroupVars != "" {
		run.Files = append(run.Files, tarball.Entry{To: inventoryDir + "/group_vars", From: Resolve(sc.Dir, sc.Ansible.GroupVars)})
	}

	args := []string{"ansible-playbook", "--inventory=" + inventoryFile, "--extra-vars=@" + varsFile}
	for _, option := range [][2]string{
		{"--tags=", strings.Join(step.Tags, ",")}, {"--skip-tags=", strings.Join(step.SkipTags, ",")}, {"--limit=", step.Limit},
	} {
		if option[1] != "" {
			args = append(args, option[0]+option[1])
		}
	}
	env := map[string]string{
		"ANSIBLE_NOCOLOR": "true", "ANSIBLE_PIPELINING": "true", "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
		"ANSIBLE_INVENTORY_UNPARSED_FAILED": "true", "PYTHONUNBUFFERED": "1",
	}
	if sc.Ansible.Image == "" && sc.Ansible.Requirements == "" {
		// The lab chose this Ansible, so it must not reject a playbook that older ones accept.
		// From core 2.19, a condition that is not a boolean is an error.
		env["ANSIBLE_ALLOW_BROKEN_CONDITIONALS"] = "true"
	}
	maps.Copy(env, sc.Ansible.Env)
	env["PROXYGATE_TASK_LOG"], env["PROXYGATE_UNTIL"] = wire.TaskLog, step.Until.Task
	run.Command = wire.Command{Args: append(args, "./"+project.Playbook), Dir: project.Remote()}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		run.Command.Env = append(run.Command.Env, name+"="+env[name])
	}
	return run, nil
}
