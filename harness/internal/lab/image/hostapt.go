package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/harness/internal/text/redact"
	"github.com/proxygate/proxygate/harness/internal/text/tail"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
)

// installFromHost adds a layer on an engine that reaches no mirror: the host's apt downloads what the
// parent lacks, and a container with no network installs it.
func (b builder) installFromHost(ctx context.Context, parent Image, l layer) error {
	dir, err := os.MkdirTemp("", "proxygate-apt-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if l.fetchOnly != "" {
		return b.fetchOnHost(ctx, parent, l, dir)
	}
	return b.install(ctx, parent, l, "install.sh", "none", func(id string) ([]tarball.Entry, error) {
		return []tarball.Entry{{
			From: filepath.Join(dir, "archives"), To: workDir + "/debs",
			Skip: func(path string) bool { return filepath.Ext(path) != ".deb" },
		}}, b.download(ctx, id, dir, l.packages)
	})
}

// download runs the host's apt in dir, on the container's sources and list of installed packages.
func (b builder) download(ctx context.Context, id, dir string, packages []string) error {
	env, err := b.hostApt(ctx, id, dir)
	if err != nil {
		return err
	}
	if err := runOnHost(ctx, env, "apt-get", "-qq", "update"); err != nil {
		return err
	}
	return runOnHost(ctx, env, "apt-get", append([]string{"-qq", "install", "--download-only", "--no-install-recommends"}, packages...)...)
}

// hostApt prepares dir for download, and returns the variables with which apt uses it.
func (b builder) hostApt(ctx context.Context, id, dir string) (env []string, err error) {
	settings, err := hostAptSettings(ctx)
	if err != nil {
		return nil, err
	}
	// The host's own configuration is left out: its hooks and pins are not meant for the image.
	settings += fmt.Sprintf(`
Dir::Etc::main "/dev/null"; Dir::Etc::parts "%[1]s/empty";
Dir::Etc::sourcelist "/dev/null"; Dir::Etc::sourceparts "%[1]s/sources";
Dir::Etc::preferences "/dev/null"; Dir::Etc::preferencesparts "%[1]s/empty";
Dir::State "%[1]s"; Dir::State::status "%[1]s/status"; Dir::Cache "%[1]s"; Dir::Log "%[1]s";
APT::Architecture "%[2]s"; APT::Architectures { "%[2]s"; };
APT::Update::Error-Mode "any";
`, dir, b.engine.Arch)
	config := filepath.Join(dir, "apt.conf")
	// As root, apt downloads as a user of its own.
	errs := []error{os.Chmod(dir, 0o755), os.WriteFile(config, []byte(settings), 0o600)}
	for _, folder := range []string{"empty", "sources", "lists/partial", "archives/partial"} {
		errs = append(errs, os.MkdirAll(filepath.Join(dir, folder), 0o755))
	}
	errs = append(errs,
		b.readFiles(ctx, id, "/var/lib/dpkg/status", func(name string, data []byte) error {
			return os.WriteFile(filepath.Join(dir, name), data, 0o644)
		}),
		b.readFiles(ctx, id, "/etc/apt", func(name string, data []byte) error {
			if extension := path.Ext(name); extension != ".list" && extension != ".sources" {
				return nil
			}
			// Signed-By will name the host's keyring. Debian 13 calls it .pgp, and every release has it as .gpg.
			return os.WriteFile(filepath.Join(dir, "sources", name), []byte(strings.ReplaceAll(string(data), ".pgp", ".gpg")), 0o644)
		}))
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}

	return append(b.hostProxies(), "APT_CONFIG="+config, "LC_ALL=C"), nil
}

// readFiles calls each with the base name and content of a file of the container, or of every file below a folder.
func (b builder) readFiles(ctx context.Context, id, source string, each func(name string, data []byte) error) error {
	copied, err := b.engine.Client.CopyFromContainer(ctx, id, client.CopyFromContainerOptions{SourcePath: source})
	if err != nil {
		return err
	}
	defer copied.Content.Close()
	for archive := tar.NewReader(copied.Content); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(archive)
		}
		if err == nil && header.Typeflag == tar.TypeReg {
			err = each(path.Base(header.Name), data)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", source, err)
		}
	}
}

// hostProxies are the proxy variables for apt on the host: the shell's, or else those of Docker's client configuration.
// A proxy in apt's own configuration wins over either.
func (b builder) hostProxies() (env []string) {
	proxies := shellProxies()
	if !namesProxy(proxies) {
		proxies = b.dockerProxies()
	}
	for name, value := range proxies {
		env = append(env, name+"="+value)
	}
	return env
}

// hostAptSettings is how the host's apt reaches its mirrors: proxies, time-outs and date checks.
func hostAptSettings(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "apt-config", "dump", "--no-empty", "Acquire::http", "Acquire::https",
		"Acquire::Retries", "Acquire::ForceIPv4", "Acquire::Check-Date", "Acquire::Check-Valid-Until").Output()
	if err != nil {
		return "", fmt.Errorf("read the host's apt settings: %w", err)
	}
	return string(out) + "Acquire::Languages \"none\";\n", nil
}

func runOnHost(ctx context.Context, env []string, program string, args ...string) error {
	var output tail.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = &output, &output
	// mmdebstrap unmounts and removes its tree only if its whole group is asked to end, not killed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second
	if err := cmd.Run(); err != nil {
		return withOutput(fmt.Errorf("%s: %w", program, err), output.String())
	}
	return nil
}

// withOutput adds a program's last lines to err, without the password of the user's proxy or pip index.
func withOutput(err error, output string) error {
	lines := strings.FieldsFunc(redact.New("", "").String(output), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return err
	}
	return fmt.Errorf("%w\n  %s", err, strings.Join(lines, "\n  "))
}
