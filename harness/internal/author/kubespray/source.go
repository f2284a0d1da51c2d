package kubespray

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// locate returns the folder that holds the files to gate, and words for them.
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
	if rev == "" {
		if bare, _ := git(ctx, path, "rev-parse", "--is-bare-repository"); bare != "true" {
			label = "the working tree"
			if head, err := git(ctx, path, "rev-parse", "--short", "HEAD"); err == nil {
				label += " on " + head
			}
			return path, label, nil
		}
		rev = "HEAD"
	}
	if _, err := git(ctx, path, "rev-parse", "--git-dir"); err != nil {
		return "", "", fmt.Errorf("cannot read revision %s from %s: %w", rev, path, err)
	}
	commit, err := git(ctx, path, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if err != nil {
		return "", "", fmt.Errorf("%s has no revision %q (a shallow clone may lack it)", path, rev)
	}
	// Below the top of a repository, as when Kubespray is vendored, only that folder is exported.
	tree, err := git(ctx, path, "rev-parse", "--verify", "--quiet", commit+":./")
	if err != nil {
		tree = commit
	}
	dir = filepath.Join(cache, "trees", tree)
	if _, err := os.Stat(dir); err != nil {
		if err := export(ctx, path, commit, dir); err != nil {
			return "", "", fmt.Errorf("export %s: %w", rev, err)
		}
	}
	return dir, fmt.Sprintf("revision %s, commit %.9s", rev, commit), nil
}

func gitCommand(ctx context.Context, dir string, args ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", dir}, args...)...)
	// Hooks export these, and they would win over the folder that was asked for.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_DIR=") || strings.HasPrefix(v, "GIT_WORK_TREE=")
	})
	stderr := &bytes.Buffer{}
	cmd.Stderr = stderr
	return cmd, stderr
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd, stderr := gitCommand(ctx, dir, args...)
	out, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		err = errors.New(strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), err
}

// export unpacks a commit at dir, which appears whole or not at all: gates run side by side.
func export(ctx context.Context, repository, commit, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(partial) }()

	cmd, stderr := gitCommand(ctx, repository, "archive", "--format=tar", commit)
	archive, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("git archive: %w: %s", err, strings.TrimSpace(stderr.String()))
	}
	if err := untar(bytes.NewReader(archive), partial); err != nil {
		return err
	}
	if err := os.Chmod(partial, 0o755); err != nil {
		return err
	}
	if err := os.Rename(partial, dir); err != nil {
		if _, lost := os.Stat(dir); lost != nil {
			return err
		}
	}
	return nil
}

func untar(archive io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for entries := tar.NewReader(archive); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch header.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(filepath.Clean(header.Name), 0o755)
		case tar.TypeSymlink:
			err = root.Symlink(header.Linkname, header.Name)
		case tar.TypeReg:
			var data []byte
			if data, err = io.ReadAll(entries); err == nil {
				err = root.WriteFile(header.Name, data, header.FileInfo().Mode().Perm()&0o755)
			}
		}
		if err != nil {
			return err
		}
	}
}
