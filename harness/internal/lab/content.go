package lab

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/internal/internet"
	"github.com/proxygate/proxygate/harness/internal/lab/image"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
	"github.com/proxygate/proxygate/harness/scenario"
)

// internetContent copies the local files that the fake internet serves into a folder of the gateway.
// It returns the scenario's internet section with the gateway's paths, and with the distribution's packages listed.
func (l *Lab) internetContent(ctx context.Context, folder string) (scenario.Internet, error) {
	content := l.scenario.Internet
	fetched, err := distributionPackages(ctx, l.containers.engine, l.scenario, notes(l.options.Progress))
	if err != nil {
		return content, err
	}
	content.Packages = slices.Concat(content.Packages, fetched)
	var files []tarball.Entry
	copied := map[string]string{}
	content = internet.RewritePaths(content, func(local string) string {
		if copied[local] == "" {
			from := ansible.Resolve(l.scenario.Dir, local)
			copied[local] = path.Join(folder, strconv.Itoa(len(files)), filepath.Base(from))
			files = append(files, tarball.Entry{From: from, To: copied[local]})
		}
		return copied[local]
	})
	return content, send(ctx, l.link, wire.Gateway, files...)
}

// distributionPackages fetches the real packages that a scenario lists, and returns them as entries of each member's own repository.
func distributionPackages(ctx context.Context, e *engine.Engine, sc *scenario.Scenario, log io.Writer) (packages []scenario.Package, err error) {
	names := sc.Internet.DistributionPackages
	byMember, err := fetchForMembers(ctx, e, sc, names, log)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !anyHas(byMember, name) {
			return nil, InputError{fmt.Errorf("internet.distribution_packages: no built-in Debian or Ubuntu node's distribution has a package %q: "+
				"correct the name, or list it under internet.packages to have it generated", name)}
		}
	}
	for _, member := range slices.Sorted(maps.Keys(byMember)) {
		files := slices.Concat(slices.Collect(maps.Values(byMember[member]))...)
		slices.Sort(files)
		for _, file := range slices.Compact(files) {
			packages = append(packages, scenario.Package{Repository: internet.DistributionApt + "/" + member, Path: file})
		}
	}
	return packages, nil
}

// InDistribution returns those of the names that internet.distribution_packages can serve to one of a scenario's nodes.
// It fetches them, so a lab that lists them need not. It writes a line to log for each slow thing that it does.
func InDistribution(ctx context.Context, sc *scenario.Scenario, names []string, log io.Writer) ([]string, error) {
	e, err := engine.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	if log == nil {
		log = io.Discard
	}
	byMember, err := fetchForMembers(ctx, e, sc, names, log)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !anyHas(byMember, name) }), err
}

// packageFiles has the local files that a package needs, by its name.
type packageFiles = map[string][]string

func anyHas(byMember map[string]packageFiles, name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(byMember)), func(files packageFiles) bool {
		_, has := files[name]
		return has
	})
}

// fetchForMembers leaves out the controller unless a step acts on it, since each image costs a download of its indexes.
func fetchForMembers(ctx context.Context, e *engine.Engine, sc *scenario.Scenario, names []string, log io.Writer) (map[string]packageFiles, error) {
	byMember, bySpec := map[string]packageFiles{}, map[string]packageFiles{}
	for _, m := range membersOf(sc) {
		if len(names) == 0 || !image.UsesApt(m.spec.Name) || m.controller() && !actsOnController(sc) {
			continue
		}
		key := fmt.Sprint(m.spec)
		if bySpec[key] == nil {
			built, err := image.Ensure(ctx, e, m.spec, log)
			if err == nil {
				bySpec[key], err = image.FetchPackages(ctx, e, built, names, log)
			}
			if err != nil {
				return nil, fmt.Errorf("internet.distribution_packages: %w", err)
			}
		}
		byMember[m.Name] = bySpec[key]
	}
	return byMember, nil
}
