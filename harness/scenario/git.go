package scenario

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// GitRepository is served over HTTP, for git to clone and fetch.
type GitRepository struct {
	// URL is the one that git is given, with or without .git at its end.
	URL string `json:"url"`
	// Path is a local repository, whose commits are served, or any other folder, whose files make one commit. Default: a commit with no files.
	Path string `json:"path,omitempty"`
	// Branch and Tags name that one commit. Branch defaults to main.
	Branch string   `json:"branch,omitempty"`
	Tags   []string `json:"tags,omitempty"`
}

// IsRepository reports whether Path, which starts from dir if it is relative, is the top of a work tree or a bare repository.
func (g GitRepository) IsRepository(dir string) bool {
	if filepath.IsAbs(g.Path) {
		dir = ""
	}
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, g.Path, name))
		return err == nil
	}
	return g.Path != "" && (has(".git") || has("HEAD") && has("objects"))
}

// notInRefName matches what git-check-ref-format(1) refuses in the name of a branch or a tag.
var notInRefName = regexp.MustCompile(`[[:cntrl:] ~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|^[-./]|[./]$|^(@|HEAD)?$`)

func (c *checker) gitRepositories(list []GitRepository) {
	seen := map[string]string{}
	for i, repository := range list {
		at := item("internet.git", i)
		if c.url(at+".url", repository.URL) {
			c.unique(seen, at+".url", strings.TrimSuffix(strings.TrimSuffix(repository.URL, "/"), ".git"))
			if strings.ContainsAny(repository.URL, "*?") {
				c.fault(at+".url", "%q is a repository's URL, so it cannot hold * or a query", written(repository.URL))
			}
		}
		if repository.Branch != "" && notInRefName.MatchString(repository.Branch) {
			c.fault(at+".branch", "%q cannot name a git branch", written(repository.Branch))
		}
		for j, tag := range repository.Tags {
			if notInRefName.MatchString(tag) {
				c.fault(item(at+".tags", j), "%q cannot name a git tag", written(tag))
			}
		}
	}
}

func (c *checker) gitFolders(s *Scenario) {
	for i, repository := range s.Internet.Git {
		at := item("internet.git", i) + ".path"
		if c.exists(s, at, repository.Path, aFolder) != "" && repository.IsRepository(s.Dir) && (repository.Branch != "" || len(repository.Tags) > 0) {
			c.fault(at, "%q is a repository, which has its own branches and tags: leave those keys out", written(repository.Path))
		}
	}
}
