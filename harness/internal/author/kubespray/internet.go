package kubespray

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

// everyPackage, as a package's name, stands for each system package that the checkout lists.
const everyPackage = "*"

// expandInternet fills the checkout's variables into the profile's URLs and names.
// It drops an entry whose variable this checkout lacks, so that one file serves old and new revisions.
func (g *gate) expandInternet(vars variables) error {
	in := &g.sc.Internet
	in.Files = keep(in.Files, func(f *scenario.File) bool { return vars.fillIn(&f.URL, &f.KeyOf, &f.ChecksumOf, &f.Redirect) })
	in.Images = keep(in.Images, func(image *scenario.Image) bool {
		return vars.fillIn(&image.Name) && !strings.HasPrefix(image.Name, "*")
	})
	in.Git = keep(in.Git, func(repository *scenario.GitRepository) bool { return vars.fillIn(&repository.URL) })
	in.Packages = keep(in.Packages, func(p *scenario.Package) bool { return vars.fillIn(&p.Repository) })
	if err := g.expandPackages(); err != nil {
		return err
	}
	in.StandIns = keep(in.StandIns, func(s *scenario.StandIn) bool {
		wasServed := len(s.URL) > 0 || s.Package != ""
		s.URL = unique(keep(s.URL, func(url *string) bool { return vars.fillIn(url) }))
		named := func(p scenario.Package) bool { return p.Name == s.Package }
		if !slices.ContainsFunc(in.Packages, named) && slices.ContainsFunc(g.profile.Internet.Packages, named) {
			s.Package = ""
		}
		s.File = vars.exactly(s.File)
		beside := s.Beside
		s.Beside = nil
		for name, text := range beside {
			fill(&s.Beside, map[string]string{vars.exactly(name): text})
		}
		return !wasServed || len(s.URL) > 0 || s.Package != ""
	})
	return nil
}

// keep lists copies of the items for which complete, which may change them, reports true.
func keep[T any](items []T, complete func(*T) bool) (kept []T) {
	for _, item := range items {
		if complete(&item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// expandPackages puts the checkout's system packages in the place of everyPackage. A package that the profile names wins over these.
func (g *gate) expandPackages() error {
	names, err := g.tree.packages()
	if err != nil {
		return err
	}
	var named, listed []scenario.Package
	for _, p := range g.sc.Internet.Packages {
		if p.Name != everyPackage {
			named = append(named, p)
			continue
		}
		// No real package conflicts with so high a version, and the nodes' preparation keeps it from replacing one.
		p.Version = cmp.Or(p.Version, "9999")
		for _, p.Name = range names {
			listed = append(listed, p)
		}
	}
	g.sc.Internet.Packages = firstOfEach(append(named, listed...), func(p scenario.Package) [4]string {
		return [4]string{p.Repository, p.Format, p.Name, p.Path}
	})
	return nil
}

// servePackages serves an empty package for each that Kubespray may install.
func (g *gate) servePackages(repository string) error {
	g.sc.Internet.Packages = append(g.sc.Internet.Packages, scenario.Package{Repository: repository, Name: everyPackage})
	return g.expandPackages()
}

// serveCharts serves an empty index for each Helm repository that a variable names.
func (g *gate) serveCharts() {
	vars := g.variables()
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if repository, ok := vars.plain(name); ok && strings.HasSuffix(name, "_repository_url") && strings.HasPrefix(repository, "http") {
			index := fmt.Sprintf("%s/index.yaml", strings.TrimSuffix(repository, "/"))
			g.sc.Internet.Files = append(g.sc.Internet.Files, scenario.File{URL: index, Text: "apiVersion: v1\nentries: {}\n"})
		}
	}
}
