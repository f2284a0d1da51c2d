package scenario

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

type fileKind int

const (
	aFile fileKind = iota
	aFolder
	fileOrFolder
)

// localFiles checks what a run would read. The mirror is left out: --record creates it.
func (c *checker) localFiles(s *Scenario) {
	c.exists(s, "ansible.requirements", s.Ansible.Requirements, aFile)
	c.exists(s, "ansible.group_vars", s.Ansible.GroupVars, aFolder)
	c.exists(s, "ansible.inventory", s.Ansible.Inventory, fileOrFolder)
	for i, file := range s.Ansible.Copy {
		c.exists(s, item("ansible.copy", i)+".from", file.From, fileOrFolder)
	}
	for i, file := range s.Internet.Files {
		c.exists(s, item("internet.files", i)+".path", file.Path, fileOrFolder)
	}
	for i, image := range s.Internet.Images {
		c.exists(s, item("internet.images", i)+".path", image.Path, aFile)
	}
	for i, p := range s.Internet.Packages {
		c.exists(s, item("internet.packages", i)+".path", p.Path, aFile)
	}
	c.gitFolders(s)
	for i, step := range s.Steps {
		at := item("steps", i)
		playbook := c.playbook(s, at+".playbook", step)
		project := c.exists(s, at+".project", step.Project, aFolder)
		if playbook != "" && project != "" {
			if rel, err := filepath.Rel(project, playbook); err != nil || !filepath.IsLocal(rel) {
				c.fault(at+".project", "%q does not hold the playbook, and only this folder is copied to the controller", written(step.Project))
			}
		}
		for j, file := range step.Copy {
			c.exists(s, item(at+".copy", j)+".from", file.From, fileOrFolder)
		}
	}
}

// playbook returns the absolute path of a step's playbook, or "". The file must exist, unless the step brings its text.
func (c *checker) playbook(s *Scenario, at string, step Step) string {
	if step.Plays == "" || step.Playbook == "" {
		return c.exists(s, at, step.Playbook, aFile)
	}
	path := s.absolute(step.Playbook)
	if _, err := os.Lstat(path); err == nil {
		c.fault(at, "%q exists, and plays would replace it: choose another name", written(step.Playbook))
	}
	return path
}

func (s *Scenario) absolute(name string) string {
	if !filepath.IsAbs(name) {
		name, _ = filepath.Abs(filepath.Join(s.Dir, name)) // on an error, no file is found
	}
	return name
}

// exists returns the absolute path of a name that is set and of the right kind, or "".
func (c *checker) exists(s *Scenario, at, name string, kind fileKind) string {
	if name == "" {
		return ""
	}
	path := s.absolute(name)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		c.missing(at, name, path)
	case err != nil:
		c.fault(at, "cannot read %q: %v", written(name), errors.Unwrap(err))
	case info.IsDir() && kind == aFile:
		c.fault(at, "%q is a folder, not a file", written(name))
	case !info.IsDir() && kind == aFolder:
		c.fault(at, "%q is not a folder", written(name))
	case !info.IsDir() && !info.Mode().IsRegular():
		c.fault(at, "%q is not a regular file", written(name))
	default:
		return path
	}
	return ""
}

func (c *checker) missing(at, name, path string) {
	var siblings []string
	if len(c.faults) < maxFaults {
		entries, _ := os.ReadDir(filepath.Dir(path)) // without them there is only no suggestion
		for _, entry := range entries {
			siblings = append(siblings, entry.Name())
		}
	}
	switch near := phrase.Nearest(filepath.Base(path), siblings); {
	case near != "" && near != filepath.Base(path):
		c.fault(at, "%q does not exist: did you mean %q?", written(name), written(filepath.Join(filepath.Dir(name), near)))
	case filepath.IsAbs(name):
		c.fault(at, "%q does not exist", written(name))
	default:
		c.fault(at, "%q does not exist: paths start from the scenario's folder, so it is looked for at %q", written(name), written(path))
	}
}
