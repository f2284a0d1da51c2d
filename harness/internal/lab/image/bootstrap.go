package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
)

// bootstrapLabel is on a base made by mmdebstrap, and inherited by all that is built on it.
const bootstrapLabel = "proxygate.bootstrap"

func (r recipe) canBootstrap(e *engine.Engine) error {
	if r.Suite == "" {
		return errors.New("it cannot be built without a registry")
	}
	if _, err := exec.LookPath("mmdebstrap"); err != nil {
		return errors.New("building it without a registry needs mmdebstrap, which is not installed")
	}
	if e.Arch != runtime.GOARCH {
		return fmt.Errorf("building it without a registry needs a host of the engine's architecture, %s", e.Arch)
	}
	return nil
}

// bootstrapOptions are the mmdebstrap options that decide what the base contains.
func (r recipe) bootstrapOptions() []string {
	options := []string{
		"--variant=apt",
		"--dpkgopt=force-unsafe-io",
		"--dpkgopt=path-exclude=/usr/share/doc/*",
		"--dpkgopt=path-include=/usr/share/doc/*/copyright",
		"--dpkgopt=path-exclude=/usr/share/info/*",
		"--dpkgopt=path-exclude=/usr/share/locale/*",
		"--dpkgopt=path-exclude=/usr/share/man/*/*",
		// Merges /usr up front where the suite wants it, which saves installing Perl to do so.
		"--hook-dir=/usr/share/mmdebstrap/hooks/maybe-merged-usr",
		// Removes the files that mmdebstrap copied from the host.
		`--customize-hook=rm -f "$1/etc/hostname" "$1/etc/resolv.conf" "$1/etc/apt/apt.conf.d/99mmdebstrap"`,
	}
	if r.MainOnly {
		options = append(options, `--setup-hook=sed -i -e /security/d -e /-updates/d "$1/etc/apt/sources.list"`)
	}
	return options
}

// bootstrap makes a minimal Debian on the host, from mmdebstrap's default mirror, and imports it.
func (b builder) bootstrap(ctx context.Context, r recipe) error {
	dir, err := os.MkdirTemp("", "proxygate-bootstrap-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	settings, err := hostAptSettings(ctx)
	if err != nil {
		return err
	}
	// Not --aptopt: a proxy's password belongs neither on a command line nor in the image.
	configure := `--setup-hook=printenv PROXYGATE_APT >>"$MMDEBSTRAP_APT_CONFIG"`
	rootfs := filepath.Join(dir, "root.tar")
	args := append(r.bootstrapOptions(), configure, r.Suite, rootfs)
	if err := runOnHost(ctx, append(b.hostProxies(), "PROXYGATE_APT="+settings), "mmdebstrap", args...); err != nil {
		return err
	}

	archive, err := os.Open(rootfs)
	if err != nil {
		return err
	}
	defer archive.Close()
	progress, err := b.engine.Client.ImageImport(ctx, client.ImageImportSource{Source: archive, SourceName: "-"}, r.bootstrapRef(),
		client.ImageImportOptions{Changes: []string{"ENV PATH=" + systemPath, "LABEL " + bootstrapLabel + "=" + r.Suite}})
	if err != nil {
		return err
	}
	return engine.Await(progress)
}
