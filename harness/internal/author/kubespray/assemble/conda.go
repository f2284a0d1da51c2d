package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"github.com/proxygate/proxygate/harness/internal/author/kubespray"
)

const kubeRegistry = "registry.k8s.io"

func output(ctx context.Context, program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return out, nil
}

func micromamba(ctx context.Context, args ...string) ([]byte, error) {
	return output(ctx, "micromamba", append(args, "--override-channels", "--channel=conda-forge")...)
}

// condaVersions lists conda-forge's releases of Kubernetes, oldest first.
func condaVersions(ctx context.Context) ([]kubespray.Version, error) {
	out, err := micromamba(ctx, "search", "--json", "kubernetes-server")
	if err != nil {
		return nil, err
	}
	var answer struct {
		Result struct{ Pkgs []struct{ Version string } }
	}
	if err := json.Unmarshal(out, &answer); err != nil {
		return nil, fmt.Errorf("micromamba's search: %w", err)
	}
	var versions []kubespray.Version
	for _, p := range answer.Result.Pkgs {
		if v, ok := kubespray.ParseVersion(p.Version); ok {
			versions = append(versions, v)
		}
	}
	slices.SortFunc(versions, kubespray.Version.Compare)
	return slices.Compact(versions), nil
}

// install returns the folder of the packages' programs.
func (a *assembler) install(ctx context.Context, packages ...string) (string, error) {
	log.Printf("conda-forge: %v", packages)
	prefix := filepath.Join(a.work, "conda")
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	_, err := micromamba(ctx, append([]string{"create", "--quiet", "--yes", "--prefix=" + prefix}, packages...)...)
	return filepath.Join(prefix, "bin"), err
}

var release = regexp.MustCompile(`\d+\.\d+\.\d+`)

func (a *assembler) addCoreDNS(ctx context.Context) error {
	bin, err := a.install(ctx, "coredns")
	if err != nil {
		return err
	}
	program := filepath.Join(bin, "coredns")
	out, err := output(ctx, program, "-version")
	if err != nil {
		return err
	}
	version := string(release.Find(out))
	if version == "" {
		return fmt.Errorf("coredns -version names no version: %s", out)
	}
	a.Shared.Versions["coredns_version"] = version
	a.Origins = append(a.Origins, fmt.Sprintf("Kubernetes and CoreDNS %s are conda-forge's builds.", version))
	return a.putImage(kubeRegistry, "coredns/coredns", "v"+version, files{"coredns": {from: program}}, "/coredns")
}

// addAnsible keeps only the Python package, which the controller's own Python and libraries can run.
func (a *assembler) addAnsible(ctx context.Context, dir string) error {
	bin, err := a.install(ctx, "--no-deps", "ansible-core<2.19")
	if err != nil {
		return err
	}
	// With no Python in the prefix, micromamba puts a Python package at its top.
	code := filepath.Join(filepath.Dir(bin), "ansible")
	text, err := os.ReadFile(filepath.Join(code, "release.py"))
	if err != nil {
		return err
	}
	found := ansibleVersion.FindSubmatch(text)
	if found == nil {
		return errors.New("ansible-core's release.py names no version")
	}
	a.Ansible = string(found[1])
	return os.CopyFS(filepath.Join(dir, "ansible"), os.DirFS(code))
}

var ansibleVersion = regexp.MustCompile(`__version__ = ['"](.+)['"]`)

var pauseImage = regexp.MustCompile(`/pause:(\S+)`)

func (a *assembler) addKubernetes(ctx context.Context, version kubespray.Version) error {
	bin, err := a.install(ctx, "kubernetes-server=="+version.String(), "kubernetes-client=="+version.String())
	if err != nil {
		return err
	}
	pins := newPins()
	a.Releases[version.String()] = pins
	tag := "v" + version.String()
	for _, name := range []string{"kubeadm", "kubectl", "kubelet"} {
		url := fmt.Sprintf("https://dl.k8s.io/release/%s/bin/linux/%s/%s", tag, runtime.GOARCH, name)
		if pins.Checksums[name+"_binary_checksum"], err = a.putFile(url, filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"} {
		contents := files{"usr/local/bin/" + name: {from: filepath.Join(bin, name)}}
		if name == "kube-proxy" {
			if err := a.addNetfilter(contents); err != nil {
				return err
			}
		}
		if err := a.putImage(kubeRegistry, name, tag, contents); err != nil {
			return err
		}
	}

	// kubeadm pulls a pause of its own choice, so Kubespray is told to use the same.
	images, err := output(ctx, filepath.Join(bin, "kubeadm"), "config", "images", "list", "--kubernetes-version="+tag)
	if err != nil {
		return err
	}
	pause := pauseImage.FindSubmatch(images)
	if pause == nil {
		return fmt.Errorf("kubeadm lists no pause image: %s", images)
	}
	pins.Versions["pod_infra_version"] = string(pause[1])
	return a.putImage(kubeRegistry, "pause", string(pause[1]), a.pause(), "/pause")
}
