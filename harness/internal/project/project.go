// Package project finds places in the user's own files. The packages below it deal with Ansible and with git.
package project

import (
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v4"

	"github.com/proxygate/proxygate/harness/evidence"
)

// InWorkTree gives a folder's path from the top of the git work tree that holds it.
// It is empty for the top itself, and for a folder that is in no work tree.
func InWorkTree(dir string) string {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return ""
	}
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			if top == dir {
				return ""
			}
			return filepath.ToSlash(dir[len(top)+1:])
		}
	}
	return ""
}

// StepSource gives the line at which a scenario file has the named step, or nothing if it does not have it.
func StepSource(file, step string) evidence.Source {
	var written struct {
		Steps []yaml.Node `yaml:"steps"`
	}
	absolute, _ := filepath.Abs(file) // on an error, there is nothing to read
	if info, err := os.Stat(absolute); err != nil || !info.Mode().IsRegular() {
		return evidence.Source{}
	}
	data, err := os.ReadFile(absolute)
	if err != nil || yaml.Unmarshal(data, &written) != nil {
		return evidence.Source{}
	}
	for _, node := range written.Steps {
		var named struct {
			Name string `yaml:"name"`
		}
		if node.Decode(&named) == nil && named.Name == step {
			return evidence.Source{
				Kind: evidence.TaskSource, Name: step, Project: InWorkTree(filepath.Dir(absolute)),
				Location: evidence.Location{File: filepath.Base(absolute), Line: node.Line},
			}
		}
	}
	return evidence.Source{}
}
