// Package git reads revisions of the user's repository. It never writes to the repository, its index or its work tree.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Repository is a git repository, opened at one of its folders.
type Repository struct {
	// Top is the real path of the work tree. It is empty for a bare repository.
	Top string

	dir, gitDir string
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string) (*Repository, error) {
	r := &Repository{dir: dir}
	var err error
	if r.gitDir, err = r.run(ctx, "rev-parse", "--absolute-git-dir"); err != nil {
		return nil, err
	}
	r.Top, _ = r.run(ctx, "rev-parse", "--show-toplevel") // fails where there is no work tree
	return r, nil
}

// Commit returns the id of the commit that rev names.
func (r *Repository) Commit(ctx context.Context, rev string) (string, error) {
	commit, err := r.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	switch {
	case err == nil:
		return commit, nil
	case r.shallow(ctx):
		return "", fmt.Errorf("%s has no revision %q. It is a shallow clone; fetch the history with: %s", r.dir, rev, r.fetchCommand(ctx, rev))
	}
	return "", fmt.Errorf("%s has no revision %q", r.dir, rev)
}

// MergeBase returns the commit at which the history of head left that of rev.
func (r *Repository) MergeBase(ctx context.Context, rev, head string) (string, error) {
	theirs, err := r.Commit(ctx, rev)
	if err != nil {
		return "", err
	}
	ours, err := r.Commit(ctx, head)
	if err != nil {
		return "", err
	}
	base, err := r.run(ctx, "merge-base", theirs, ours)
	switch {
	case err == nil:
		return base, nil
	case r.shallow(ctx):
		return "", fmt.Errorf("%s is a shallow clone that lacks the commit at which %s left %s; fetch the history with: %s", r.dir, head, rev, r.fetchCommand(ctx, rev))
	}
	return "", fmt.Errorf("%s and %s have no commit in common in %s", head, rev, r.dir)
}

func (r *Repository) shallow(ctx context.Context) bool {
	answer, _ := r.run(ctx, "rev-parse", "--is-shallow-repository")
	return answer == "true"
}

var commitID = regexp.MustCompile(`^[0-9a-f]{7,}$`)

// fetchCommand is the command that gives a shallow clone its history, and the branch, tag or commit that rev starts from.
func (r *Repository) fetchCommand(ctx context.Context, rev string) string {
	list, _ := r.run(ctx, "remote")
	remotes := strings.Fields(list)
	remote := "origin"
	if len(remotes) > 0 && !slices.Contains(remotes, remote) {
		remote = remotes[0]
	}
	name := rev[:strings.IndexAny(rev+"~", "~^")]
	prefix, branch, _ := strings.Cut(strings.TrimPrefix(name, "refs/remotes/"), "/")
	words := []string{"git", "-C", cmp.Or(r.Top, r.dir), "fetch", "--unshallow"}
	switch _, missing := r.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}"); {
	case slices.Contains(remotes, prefix):
		words = append(words, prefix, fmt.Sprintf("+refs/heads/%s:refs/remotes/%s/%[1]s", branch, prefix))
	case missing == nil:
		words = append(words, remote)
	case commitID.MatchString(name):
		words = append(words, remote, "+refs/heads/*:refs/remotes/"+remote+"/*")
	default:
		words = append(words, remote, name+":"+name)
	}
	for i, word := range words {
		words[i], _ = syntax.Quote(word, syntax.LangBash)
	}
	return strings.Join(words, " ")
}

// Export returns a folder below cache with the files that the repository's opened folder had in a commit.
// The folder appears whole or not at all, since several commands may export side by side.
func (r *Repository) Export(ctx context.Context, commit, cache string) (string, error) {
	spec := commit + ":./"
	if r.Top == "" {
		spec = commit + "^{tree}"
	}
	tree, err := r.run(ctx, "rev-parse", "--verify", spec)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, tree)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(cache, "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	files := filepath.Join(partial, "files")
	if err := r.checkOut(ctx, tree, files); err != nil {
		return "", err
	}
	if err := os.Rename(files, dir); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return dir, nil
}

// checkOut writes a tree's files into dir, through an index of its own. Unlike git archive, it keeps files marked export-ignore.
func (r *Repository) checkOut(ctx context.Context, tree, dir string) error {
	scratch, err := os.MkdirTemp("", "proxygate-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	env := []string{"GIT_DIR=" + r.gitDir, "GIT_WORK_TREE=" + dir, "GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}
	// With the user's own settings git could write to the repository, run a hook, or leave files out.
	settings := []string{
		"-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull,
		"-c", "core.sparseCheckout=false", "-c", "submodule.recurse=false",
	}
	if _, err := run(ctx, dir, env, append(settings, "read-tree", tree)...); err != nil {
		return err
	}
	_, err = run(ctx, dir, env, append(settings, "checkout-index", "--all")...)
	return err
}

func (r *Repository) run(ctx context.Context, args ...string) (string, error) {
	return run(ctx, r.dir, nil, args...)
}

func run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", dir}, args...)...)
	// Hooks export these, and they would win over the folder that was asked for.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_DIR=") || strings.HasPrefix(v, "GIT_WORK_TREE=") || strings.HasPrefix(v, "GIT_INDEX_FILE=")
	}), env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		err = errors.New(strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
