package kubespray

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/proxygate/proxygate/harness/internal/project/git"
)

// locate returns the folder that holds the files to test, and a label that says which they are.
func locate(ctx context.Context, path, rev, cache string) (dir, label string, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return "", "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", "", err
	}
	if !info.IsDir() {
		return "", "", fmt.Errorf("%s is not a folder: give the top of a Kubespray checkout", path)
	}
	repository, err := git.Open(ctx, path)
	switch {
	case rev == "" && err != nil:
		return path, "the working tree", nil
	case err != nil:
		return "", "", fmt.Errorf("cannot read revision %s from %s: %w", rev, path, err)
	case rev == "" && repository.Top != "":
		label = "the working tree"
		if head, err := repository.Commit(ctx, "HEAD"); err == nil {
			label += fmt.Sprintf(" on %.9s", head)
		}
		return path, label, nil
	}
	rev = cmp.Or(rev, "HEAD")
	commit, err := repository.Commit(ctx, rev)
	if err != nil {
		return "", "", err
	}
	// Below the top of a repository, as when Kubespray is vendored, only that folder is exported.
	if dir, err = repository.Export(ctx, commit, filepath.Join(cache, "trees")); err != nil {
		return "", "", fmt.Errorf("export %s: %w", rev, err)
	}
	return dir, fmt.Sprintf("revision %s, commit %.9s", rev, commit), nil
}
