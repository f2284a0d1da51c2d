// Package ansible turns a playbook step into files and a command for the
// controller, and turns what its callback plugin reports into evidence.
package ansible

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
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
	groupVarsDir  = inventoryDir + "/group_vars"
	varsFile      = home + "/vars.json"
	libraryDir    = home + "/python"
	// emptyPlaybook makes Ansible load the callback plugin and run nothing.
	emptyPlaybook = home + "/analysis/empty.yml"
)

//go:embed callback.py
var callback []byte

//go:embed vars_plugin.py
var varsPlugin []byte

// library is the Python package that the plugins import.
//
//go:embed proxygate_ansible/*.py proxygate_ansible/tuning/*.py
var library embed.FS

// callbackSettings is what the callback plugin is told, as JSON in the variable LAB_CALLBACK.
type callbackSettings struct {
	Log     string `json:"log"`
	Library string `json:"library"`
	Step    string `json:"step"`
	Until   string `json:"until"`
	// Variable is the environment variable that tells a task's processes which task they belong to.
	Variable string `json:"variable"`
	// Folders maps the controller's copies of the user's folders to their names relative to the project.
	Folders map[string]string `json:"folders"`
	// Environment is the step's, and Survey the job's.
	Environment scenario.Vars `json:"environment"`
	Survey      bool          `json:"survey"`
	// MayBeKilled says that the lab ends Ansible as soon as a file appears, so the analysis must finish before the first play.
	MayBeKilled bool `json:"may_be_killed"`
	// Analyse asks for the project's proxy sites, for which the rest is needed.
	Analyse       bool     `json:"analyse"`
	Playbook      string   `json:"playbook"`
	VariableFiles []string `json:"variable_files"`
	// IsScenariosOwn says that the scenario wrote the playbook, whose tasks are then no sites of the project.
	IsScenariosOwn bool `json:"is_scenarios_own"`
}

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

// Job is a playbook step in a lab.
type Job struct {
	Scenario *scenario.Scenario
	Step     scenario.Step
	Project  Project
	// Hosts are the nodes that are running now, and Lab the lab's variables for all of them.
	Hosts []Host
	Lab   map[string]string
	// Analyse makes the callback plugin report the project's proxy sites.
	Analyse bool
	// Survey makes the playbook go on after a task that lacks a package, a service, a file or a port. It fails at its end.
	Survey bool
}

// Run is a job, ready for the controller.
type Run struct {
	// Files go to the controller after the project.
	Files   []tarball.Entry
	Command wire.Command
}

// Prepare writes the inventory and the command line that run the step's playbook.
func (j Job) Prepare() (Run, error) {
	run, err := j.prepare(path.Join(j.Project.Remote(), path.Dir(j.Project.Playbook)))
	if j.Step.Plays != "" {
		run.Files = append(run.Files, tarball.Entry{To: path.Join(j.Project.Remote(), j.Project.Playbook), Data: []byte(j.Step.Plays)})
	}
	for _, option := range [][2]string{
		{"--tags=", strings.Join(j.Step.Tags, ",")}, {"--skip-tags=", strings.Join(j.Step.SkipTags, ",")}, {"--limit=", j.Step.Limit},
	} {
		if option[1] != "" {
			run.Command.Args = append(run.Command.Args, option[0]+option[1])
		}
	}
	run.Command.Args = append(run.Command.Args, "./"+j.Project.Playbook)
	return run, err
}

// PrepareAnalysis is Prepare for a command that reports the project's proxy sites and runs none of its plays.
func (j Job) PrepareAnalysis() (Run, error) {
	j.Analyse = true
	run, err := j.prepare(path.Dir(emptyPlaybook))
	run.Files = append(run.Files, tarball.Entry{To: emptyPlaybook, Data: []byte("- {hosts: localhost, gather_facts: false}\n")})
	run.Command.Args = append(run.Command.Args, emptyPlaybook)
	return run, err
}

// prepare gives all but the playbook and its options. playbookDir is the playbook's folder on the controller.
func (j Job) prepare(playbookDir string) (Run, error) {
	sc := j.Scenario
	inventory, err := inventoryOf(sc, j.Hosts, j.Lab)
	if err != nil {
		return Run{}, err
	}
	vars := scenario.Vars{}
	maps.Copy(vars, j.Step.Vars)
	extra, err := json.Marshal(vars)
	if err != nil {
		return Run{}, fmt.Errorf("the vars of step %s: %w", j.Step.Name, err)
	}
	files, err := libraryFiles()
	if err != nil {
		return Run{}, err
	}
	files = append(files,
		tarball.Entry{To: inventoryFile, Data: inventory},
		tarball.Entry{To: varsFile, Data: extra},
		// Ansible loads a plugin that lies beside the playbook whatever the project's ansible.cfg says.
		tarball.Entry{To: path.Join(playbookDir, "callback_plugins", "proxygate_tasks.py"), Data: callback},
		tarball.Entry{To: path.Join(playbookDir, "vars_plugins", "proxygate_tuning.py"), Data: varsPlugin},
	)
	sources, own, err := j.ownInventory(playbookDir)
	if err != nil {
		return Run{}, err
	}
	files = slices.Concat(files, own, j.aliasLinks())
	for _, file := range sc.Ansible.Copy {
		files = append(files, tarball.Entry{To: file.To, From: Resolve(sc.Dir, file.From)})
	}
	settings := callbackSettings{
		Log: wire.TaskLog, Library: libraryDir, Step: j.Step.Name, Until: j.Step.Until.Task, Variable: wire.TaskVariable, MayBeKilled: j.Step.Until.File != "",
		Folders: map[string]string{j.Project.Remote(): "."}, Environment: j.Step.Environment, Survey: j.Survey,
		Analyse: j.Analyse, Playbook: path.Join(j.Project.Remote(), j.Project.Playbook), VariableFiles: []string{inventoryFile, varsFile},
		IsScenariosOwn: j.Step.Plays != "",
	}
	if sc.Ansible.GroupVars != "" {
		local := Resolve(sc.Dir, sc.Ansible.GroupVars)
		files = append(files, tarball.Entry{To: groupVarsDir, From: local})
		if name, err := filepath.Rel(j.Project.Local, local); err == nil {
			settings.Folders[groupVarsDir] = filepath.ToSlash(name)
		}
	}
	encoded, err := json.Marshal(settings)
	if err != nil {
		return Run{}, err
	}

	env := map[string]string{
		"ANSIBLE_NOCOLOR": "true", "ANSIBLE_PIPELINING": "true", "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
		"ANSIBLE_INVENTORY_UNPARSED_FAILED": "true", "PYTHONUNBUFFERED": "1",
	}
	maps.Copy(env, ownInventoryEnv(sc.Ansible.Inventory))
	maps.Copy(env, sc.Ansible.Env)
	env["LAB_CALLBACK"] = string(encoded)
	command := wire.Command{Args: []string{"ansible-playbook"}, Dir: j.Project.Remote()}
	for _, source := range append(sources, inventoryFile) {
		command.Args = append(command.Args, "--inventory="+source)
	}
	command.Args = append(command.Args, "--extra-vars=@"+varsFile)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		command.Env = append(command.Env, name+"="+env[name])
	}
	return Run{Files: files, Command: command}, nil
}

func libraryFiles() (files []tarball.Entry, err error) {
	err = fs.WalkDir(library, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := library.ReadFile(name)
		files = append(files, tarball.Entry{To: path.Join(libraryDir, name), Data: data})
		return err
	})
	return files, err
}
