// Assemble makes the mirror that `proxygate kubespray --depth cluster` needs on a machine
// that cannot record one. It takes real programs from Debian and conda-forge, and stores
// them at the URLs of upstream's releases.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/proxygate/proxygate/harness/internal/author/kubespray"
	"github.com/proxygate/proxygate/harness/internal/internet/mirror"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("assemble: ")
	out := flag.String("out", "", "the mirror's folder (default: where proxygate looks for one)")
	rev := flag.String("rev", "", "the git revision to assemble for, instead of the working tree")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: assemble [-out DIR] [-rev REV] KUBESPRAY")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, flag.Arg(0), *rev, *out)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// assembler fills a mirror.
type assembler struct {
	kubespray.Assembly
	mirror *mirror.Mirror
	// work holds what was fetched, and debian the unpacked packages below it.
	work, debian string
}

func run(ctx context.Context, checkout, rev, out string) (err error) {
	if err := checkHost(); err != nil {
		return err
	}
	if out == "" {
		if out, err = kubespray.DefaultMirror(); err != nil {
			return err
		}
	}
	out = filepath.Clean(out)
	if err := checkReplaceable(out); err != nil {
		return err
	}
	supported, err := kubespray.SupportedVersions(ctx, checkout, rev)
	if err != nil {
		return err
	}
	available, err := condaVersions(ctx)
	if err != nil {
		return err
	}
	versions, err := choose(supported, available)
	if err != nil {
		return err
	}

	// The mirror is made in a neighbouring folder and then renamed, so that it appears whole or not at all.
	if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(out), "assembling-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	partial := filepath.Join(work, "mirror")
	if err := assemble(ctx, work, partial, versions); err != nil {
		return err
	}
	if err := os.RemoveAll(out); err != nil {
		return err
	}
	if err := os.Rename(partial, out); err != nil {
		return err
	}
	log.Printf("%s holds Kubernetes %v", out, versions)
	return nil
}

func checkHost() error {
	if runtime.GOOS != "linux" {
		return errors.New("a mirror can be assembled only on Linux: record one instead")
	}
	for _, program := range []string{"mmdebstrap", "micromamba"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is not installed", program)
		}
	}
	return nil
}

// checkReplaceable keeps a recording, or any other folder, from being replaced.
func checkReplaceable(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == kubespray.AssemblyFile }) {
		return fmt.Errorf("%s is neither empty nor an assembled mirror: name another folder", dir)
	}
	return nil
}

// choose picks the versions of the checkout's own upgrade, and the minor version
// before its target, which an older Kubespray can install if this one cannot.
func choose(supported, available []kubespray.Version) ([]kubespray.Version, error) {
	both := kubespray.Common(available, supported)
	start, target, ok := kubespray.ChooseUpgrade(both, both)
	if !ok {
		return nil, fmt.Errorf("conda-forge has none of the checkout's Kubernetes versions, %s to %s", supported[0], supported[len(supported)-1])
	}
	versions := []kubespray.Version{start, target}
	if start.Minor == target.Minor {
		older, _, _ := kubespray.ChooseUpgrade(available, versions[1:])
		versions = append(versions, older)
	}
	slices.SortFunc(versions, kubespray.Version.Compare)
	return slices.Compact(versions), nil
}

func assemble(ctx context.Context, work, dir string, versions []kubespray.Version) error {
	// A new mirror can be opened only for recording. It is filled directly, so it never fetches anything.
	m, err := mirror.Open(dir, mirror.Options{Record: true})
	if err != nil {
		return err
	}
	defer m.Close()
	a := &assembler{mirror: m, work: work, debian: filepath.Join(work, "debian")}
	a.Shared, a.Releases = newPins(), map[string]kubespray.Pins{}

	for _, add := range []func(context.Context) error{a.addDebian, a.addCoreDNS} {
		if err := add(ctx); err != nil {
			return err
		}
	}
	if err := a.addAnsible(ctx, filepath.Join(dir, kubespray.AnsibleDir)); err != nil {
		return err
	}
	for _, version := range versions {
		if err := a.addKubernetes(ctx, version); err != nil {
			return fmt.Errorf("assemble Kubernetes %s: %w", version, err)
		}
	}
	if err := a.addStandIns(); err != nil {
		return err
	}
	text, err := json.MarshalIndent(a.Assembly, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, kubespray.AssemblyFile), append(text, '\n'), 0o644)
}

func newPins() kubespray.Pins {
	return kubespray.Pins{Versions: map[string]string{}, Checksums: map[string]string{}}
}
