package lab

import (
	"encoding/json"
	"io"
	"path/filepath"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project"
	"github.com/proxygate/proxygate/harness/internal/rundir"
)

// SaveExcerpts puts the lines around the findings' sources into the output folder. No other text of the project is saved.
func (l *Lab) SaveExcerpts(findings []evidence.Finding) error {
	var sources []evidence.Source
	for _, finding := range findings {
		for _, source := range finding.Source {
			if !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	if len(sources) == 0 {
		return nil
	}
	return rundir.WriteReport(l.options.Out, rundir.Excerpts.Name, func(w io.Writer) error {
		encoder, secrets := json.NewEncoder(w), l.record.writer.Secrets()
		for _, source := range sources {
			excerpt, found := l.excerptOf(source)
			if !found {
				continue
			}
			for i, line := range excerpt.Lines {
				excerpt.Lines[i] = secrets.String(line)
			}
			if err := encoder.Encode(excerpt); err != nil {
				return err
			}
		}
		return nil
	})
}

// excerptOf looks for a source in each folder that it may be relative to. If two have different lines there, neither is shown.
func (l *Lab) excerptOf(source evidence.Source) (excerpt evidence.Excerpt, found bool) {
	if slices.ContainsFunc(l.Steps(), func(step evidence.Step) bool { return step.Source == source }) {
		return project.ExcerptOf(filepath.Dir(l.options.File), source)
	}
	for _, step := range l.Steps() {
		if slices.ContainsFunc(step.Commands, func(c evidence.Command) bool { return c.Source == source }) {
			l.record.writer.Secrets().AddFile(filepath.Join(l.scenario.Dir, source.File))
			return project.ExcerptOf(l.scenario.Dir, source)
		}
	}
	for dir := range l.projects {
		other, has := project.ExcerptOf(dir, source)
		if has {
			l.record.writer.Secrets().AddFile(filepath.Join(dir, source.File))
		}
		switch {
		case !has || project.InWorkTree(dir) != source.Project:
		case found && !slices.Equal(other.Lines, excerpt.Lines):
			return evidence.Excerpt{}, false
		default:
			excerpt, found = other, true
		}
	}
	return excerpt, found
}
