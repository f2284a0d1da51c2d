package evidence

import (
	"fmt"
	"path"
)

// Location is a line of a file in the user's project. It is empty where the line is not known.
type Location struct {
	// File is relative to the project, with forward slashes.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// SourceKind says what stands at a line of the project.
type SourceKind string

// The kinds. A step of a scenario file, a block and a handler count as tasks.
const (
	TaskSource     SourceKind = "task"
	TemplateSource SourceKind = "template"
	VariableSource SourceKind = "variable"
	PlaySource     SourceKind = "play"
)

// Source is a line of the user's project that led to a finding.
type Source struct {
	Kind SourceKind `json:"kind"`
	Location
	// Name is the name of the task, play, step or variable. It is "environment" at an environment keyword.
	Name string `json:"name,omitempty"`
	// Project is the project's folder relative to the top of its git work tree.
	// It is empty if the two are the same, or if there is no work tree.
	Project string `json:"project,omitempty"`
}

// String gives the source as file:line.
func (s Source) String() string { return fmt.Sprintf("%s:%d", s.File, s.Line) }

// RepositoryPath is the file's path from the top of the git work tree, as a pull request's diff names it.
func (s Source) RepositoryPath() string { return path.Join(s.Project, s.File) }

// Excerpt is a few redacted lines around a finding's source.
type Excerpt struct {
	Source Source `json:"source"`
	// First is the line number of Lines[0].
	First int      `json:"first"`
	Lines []string `json:"lines" redact:"text"`
}
