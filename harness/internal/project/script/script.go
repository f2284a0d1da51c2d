// Package script outlines the shell scripts that a step copies, so that a finding can name a script's line.
// It only reads them. A shell does not tell which line it is at, and the installer must run unmodified.
package script

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project"
	"github.com/proxygate/proxygate/harness/scenario"
)

const (
	maxScriptSize = 256 << 10
	// maxCommands keeps run.json small where a step copies a whole source tree.
	maxCommands = 2000
)

var shellLine = regexp.MustCompile(`^#!.*\b(ba|da|a|k|z)?sh\b`)

// Outline lists the commands of the scripts among a step's copies. dir is the scenario's folder, absolute.
// What cannot be read is left out: the step itself reports it.
func Outline(dir string, copies []scenario.Copy) (commands []evidence.Command) {
	inWorkTree := project.InWorkTree(dir)
	for _, copied := range copies {
		root := copied.From
		if !filepath.IsAbs(root) {
			root = filepath.Join(dir, root)
		}
		_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.Name() == ".git" || len(commands) >= maxCommands {
				return skip(entry)
			}
			name := entry.Name()
			if file == root {
				name = path.Base(copied.To)
			}
			rel, _ := filepath.Rel(dir, file) // both are absolute
			for _, command := range commandsIn(textOf(file)) {
				command.Kind, command.File, command.Project, command.Script = evidence.TaskSource, filepath.ToSlash(rel), inWorkTree, name
				commands = append(commands, command)
			}
			return nil
		})
	}
	return commands
}

func skip(entry fs.DirEntry) error {
	if entry != nil && entry.IsDir() {
		return filepath.SkipDir
	}
	return nil
}

// textOf gives the text of a shell script, and "" for any other file.
func textOf(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxScriptSize {
		return ""
	}
	data, _ := os.ReadFile(file)
	text := strings.TrimPrefix(string(data), "\ufeff")
	if ext := filepath.Ext(file); ext != ".sh" && ext != ".bash" && !shellLine.MatchString(text) {
		return ""
	}
	return text
}
