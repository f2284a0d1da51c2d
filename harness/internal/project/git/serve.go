package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

// UploadPack answers one request of a git client, as the program behind a git server does. A nil request asks
// for the start of the conversation, and protocol is the client's Git-Protocol header. served.Path is absolute or empty.
func UploadPack(ctx context.Context, served scenario.GitRepository, protocol string, request io.Reader, answer io.Writer) error {
	dir := served.Path
	if !served.IsRepository("") {
		var err error
		if dir, err = os.MkdirTemp("", "proxygate-git-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := commitFolder(ctx, served, dir); err != nil {
			return err
		}
	}
	// As on the large forges, a client may ask for any commit by its id, and for a partial clone.
	args := []string{"-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true", "upload-pack", "--stateless-rpc"}
	if request == nil {
		args = append(args, "--advertise-refs")
	}
	return serverCommand(ctx, []string{"GIT_PROTOCOL=" + protocol}, request, answer, append(args, dir)...)
}

// commitFolder makes a bare repository in dir, with one commit of a folder's files. The same files always give the same commit.
func commitFolder(ctx context.Context, served scenario.GitRepository, dir string) error {
	const date = "2024-01-01T00:00:00Z"
	// The user's settings could convert line ends, leave files out, sign the commit or run a hook.
	env := []string{"GIT_DIR=" + dir, "GIT_CONFIG_NOSYSTEM=1", "HOME=" + dir, "XDG_CONFIG_HOME=" + dir}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		env = append(env, role+"_NAME=proxygate", role+"_EMAIL=git@lab.test", role+"_DATE="+date)
	}
	empty := filepath.Join(dir, "empty")
	if err := os.Mkdir(empty, 0o755); err != nil {
		return err
	}
	files := cmp.Or(served.Path, empty)
	commands := [][]string{
		{"init", "--bare", "--template="},
		{"symbolic-ref", "HEAD", "refs/heads/" + cmp.Or(served.Branch, "main")},
		{"-C", files, "--work-tree=.", "add", "--all"},
		{"-C", files, "--work-tree=.", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "--allow-empty", "--message=Add the files"},
	}
	for _, tag := range served.Tags {
		commands = append(commands, []string{"update-ref", "refs/tags/" + tag, "HEAD"})
	}
	for _, args := range commands {
		if err := serverCommand(ctx, env, nil, nil, args...); err != nil {
			return err
		}
	}
	return nil
}

// serverCommand runs git without the GIT_ variables of this process, which a hook would have set for another repository.
func serverCommand(ctx context.Context, env []string, input io.Reader, output io.Writer, args ...string) error {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") }), env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, output, &complaint
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("git: %s", cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	return nil
}
