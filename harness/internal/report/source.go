package report

import (
	"io/fs"
	"slices"
	"strconv"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

// source is a line of the user's project, put into words.
type source struct {
	// Place is file:line, and What is such as `task "Fetch the tool"`.
	Place, What string
	// Context has the lines around it. Only report.html shows them.
	Context []contextLine
}

type contextLine struct {
	Number int
	Text   string
	// Marked is set for the source's own line.
	Marked bool
}

func describeSource(s evidence.Source, limits sizeLimits) source {
	what := string(s.Kind)
	if s.Name != "" {
		what += ` "` + head(s.Name, limits.excerpt) + `"`
	}
	// The end of a long path is what tells it from others.
	return source{Place: plain.Visible(tail(s.String(), limits.sentence)), What: plain.Visible(what)}
}

// String gives the place first, followed by what is there.
func (s source) String() string { return phrase.Join(" ", s.Place, bracketed(s.What)) }

// excerpts has the saved lines around each source.
type excerpts map[string]evidence.Excerpt

func excerptKey(s evidence.Source) string { return s.RepositoryPath() + ":" + strconv.Itoa(s.Line) }

func readExcerpts(saved *rundir.Saved) excerpts {
	all := excerpts{}
	for e, err := range rundir.Excerpts.Read(saved) {
		// A finding whose excerpt is damaged is shown without one.
		if err == nil {
			all[excerptKey(e.Source)] = e
		}
	}
	return all
}

func (all excerpts) around(s evidence.Source) []contextLine {
	e := all[excerptKey(s)]
	var context []contextLine
	for i, text := range e.Lines {
		context = append(context, contextLine{Number: e.First + i, Text: plain.Visible(head(text, full.excerpt)), Marked: e.First+i == s.Line})
	}
	return context
}

// inRepository returns the sources that a pull request's diff can show, likeliest first.
// A role may be loaded from a folder outside the repository.
func inRepository(sources []evidence.Source) []evidence.Source {
	return slices.DeleteFunc(slices.Clone(sources), func(s evidence.Source) bool { return s.Line < 1 || !fs.ValidPath(s.RepositoryPath()) })
}
