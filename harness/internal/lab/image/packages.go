package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"github.com/proxygate/proxygate/fixtures/engine"
)

// UsesApt reports whether an image is a built-in one whose packages FetchPackages can get.
func UsesApt(name string) bool { return recipes()[name].Installer == apt }

// FetchPackages downloads packages of a built-in image's distribution in the way that the image's own were, and installs nothing.
// For each name that the distribution has, it returns the local .deb files that the image lacks to install it.
// They are kept in the user's cache folder, so only a new name or a new image needs a mirror.
func FetchPackages(ctx context.Context, e *engine.Engine, from Image, names []string, log io.Writer) (map[string][]string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, fmt.Errorf("find a folder for the distribution's packages: %w", err)
	}
	dir := filepath.Join(cache, "proxygate", "packages", strings.TrimPrefix(from.ID, "sha256:"))
	b := builder{engine: e, log: log}
	unlock, err := lock(ctx, dir, func() { b.logf("waiting for another download of packages for %s", from.Ref) })
	if err != nil {
		return nil, err
	}
	defer unlock()

	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !packageName.MatchString(name) })
	found, unasked := cachedPackages(dir, names)
	if len(unasked) == 0 {
		return found, nil
	}
	b.logf("fetching %s from the distribution of %s (first use only)", strings.Join(unasked, ", "), from.Ref)
	if err := b.fetchInto(ctx, dir, from, unasked); err != nil {
		return nil, fmt.Errorf("fetch %s for %s: %w", strings.Join(unasked, ", "), from.Ref, err)
	}
	found, _ = cachedPackages(dir, names)
	return found, nil
}

// cachedPackages reads what fetch-apt.sh has left. A package with a missing file counts as not asked for yet.
func cachedPackages(dir string, names []string) (found map[string][]string, unasked []string) {
	isMissing := func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	}
	found = map[string][]string{}
	for _, name := range names {
		list, err := os.ReadFile(filepath.Join(dir, name+".list"))
		files := strings.Fields(string(list))
		for i := range files {
			files[i] = filepath.Join(dir, files[i])
		}
		if err == nil && !slices.ContainsFunc(files, isMissing) {
			found[name] = files
		} else if isMissing(filepath.Join(dir, name+".unknown")) {
			unasked = append(unasked, name)
		}
	}
	return found, unasked
}

// fetchInto works in a folder of its own, so that an interrupted download leaves no part of a file in the cache.
func (b builder) fetchInto(ctx context.Context, dir string, from Image, names []string) error {
	parent, err := b.inspect(ctx, from.ID)
	if err := errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	work, err := os.MkdirTemp(dir, "work-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	fetched := filepath.Join(work, "fetched")
	if err := os.Mkdir(fetched, 0o755); err != nil {
		return err
	}
	if err := b.addLayer(ctx, parent, layer{installer: apt, packages: names, fetchOnly: fetched}); err != nil {
		return err
	}
	files, err := os.ReadDir(fetched)
	for _, file := range files {
		if file.Type().IsRegular() {
			err = errors.Join(err, os.Rename(filepath.Join(fetched, file.Name()), filepath.Join(dir, file.Name())))
		}
	}
	return err
}

// fetchOnHost runs a fetching layer's script with the host's apt. dir is for apt's own files.
func (b builder) fetchOnHost(ctx context.Context, parent Image, l layer, dir string) error {
	id, remove, err := b.engine.Create(ctx, &container.Config{Image: parent.ID, Cmd: []string{"true"}}, &container.HostConfig{NetworkMode: "none"})
	if err != nil {
		return err
	}
	defer remove()
	env, err := b.hostApt(ctx, id, dir)
	script := filepath.Join(filepath.Dir(l.fetchOnly), "fetch.sh")
	if err := errors.Join(err, os.WriteFile(script, l.script(), 0o644)); err != nil {
		return err
	}
	return runOnHost(ctx, env, "sh", append([]string{script}, l.packages...)...)
}

// copyFetched takes what a fetching layer's script has downloaded out of its container.
func (b builder) copyFetched(ctx context.Context, id string, l layer) error {
	return b.readFiles(ctx, id, workDir+"/fetched", func(name string, data []byte) error {
		return os.WriteFile(filepath.Join(l.fetchOnly, name), data, 0o644)
	})
}
