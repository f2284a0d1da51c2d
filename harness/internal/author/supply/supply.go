// Package supply adds to a scenario's fake internet what a run of it turned out to lack.
package supply

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/missing"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Supplier completes one scenario over several runs.
type Supplier struct {
	Internet *scenario.Internet
	// InDistribution picks the names that the nodes' distribution has a package for.
	InDistribution func(names []string) ([]string, error)
	// RealStep names a step whose downloads cannot be stood in for.
	RealStep string
	// UsedNodes says that the next run to be read was not the first on its nodes. A deployment may then have skipped
	// what makes a file, a program or a port, or refreshes apt's lists, so their absence shows nothing.
	UsedNodes bool
	// StaleLists is set once apt has failed to find a package that the lab serves.
	StaleLists bool

	// units lists the services that installers' stand-ins were made to install.
	units []string
}

// Add adds what a run lacked. With a mirror, artefacts are real, so it adds only the distribution's packages.
// It adds one kind of thing at a time, because a failure that follows a missing download may only be its consequence.
func (s *Supplier) Add(run evidence.Run, tasks []evidence.Task) error {
	needs := needsOf(run, tasks)
	if s.Internet.Mirror == "" && (s.addDownloads(run.Misses, needs) || s.answerCalls(run.StandInCalls)) {
		return nil
	}
	if added, err := s.addPackages(namesOf(needs, evidence.NeedPackage)); added || err != nil || s.Internet.Mirror != "" {
		return err
	}
	for _, need := range needs {
		if s.UsedNodes && need.Kind != evidence.NeedService {
			continue
		}
		switch need.Kind {
		case evidence.NeedService:
			s.addService(strings.TrimSuffix(need.Name, ".service"))
		case evidence.NeedFile:
			s.addFile(need.Name)
		case evidence.NeedPort:
			s.addPort(need.Name)
		case missing.NeedProgram:
			s.addProgram(need.Name, "")
		default:
		}
	}
	return nil
}

func (s *Supplier) addDownloads(misses []evidence.Miss, needs []evidence.Need) (added bool) {
	in, before := s.Internet, sizeOf(s.Internet)
	var urls []string
	for _, miss := range misses {
		if miss.Step != s.RealStep {
			urls = append(urls, miss.URL)
		}
	}
	// A task's module tells more of what a URL is for than its name does.
	for _, repository := range namesOf(needs, evidence.NeedRepository) {
		if len(urls) > 0 {
			missing.AddRepository(in, repository, "")
		}
	}
	for i, need := range needs {
		switch {
		case !slices.Contains(urls, need.Name):
		case need.Kind == evidence.NeedKey:
			missing.AddKey(in, need.Name)
		case need.Kind == evidence.NeedChecksums && i > 0 && needs[i-1].Kind == evidence.NeedDownload:
			missing.Add(in, needs[i-1].Name)
			if !missing.Has(in, need.Name) {
				in.Files = append(in.Files, missing.Checksums(need.Name, needs[i-1].Name))
			}
		}
	}
	known := len(in.StandIns)
	for _, url := range urls {
		if !missing.Has(in, url) {
			missing.Add(in, url)
		}
	}
	for i := known; i < len(in.StandIns); i++ {
		if script := &in.StandIns[i]; missing.IsInstaller(*script) {
			// An install script downloads something, so it shows whether the script was given the proxy.
			script.Answers = []scenario.Answer{{Fetch: script.URL}}
		}
	}
	s.fillChecksumLists()
	return sizeOf(in) != before
}

// fillChecksumLists deals with a deployment that reads a list of checksums before it asks for any file in it. Until the
// file is known, the list has the usual endings of a release's files, so that the deployment finds a line and goes on.
func (s *Supplier) fillChecksumLists() {
	placeholder := ""
	for _, ending := range []string{"linux-%s", "linux-%s.tar.gz", "linux_%s.tar.gz", "linux_%s.zip"} {
		placeholder += fmt.Sprintf("%064d  "+ending+"\n", 0, runtime.GOARCH)
	}
	for i, list := range s.Internet.Files {
		folder, _ := path.Split(list.URL)
		hasFile := s.standIn(func(p scenario.StandIn) bool { return len(p.URL) > 0 && strings.HasPrefix(p.URL[0], folder) }) != nil ||
			slices.ContainsFunc(s.Internet.Files, func(f scenario.File) bool { return f != list && strings.HasPrefix(f.URL, folder) })
		if list.ChecksumOf == "*" && !hasFile {
			s.Internet.Files[i] = scenario.File{URL: list.URL, Text: placeholder}
		} else if list.Text == placeholder && hasFile {
			s.Internet.Files[i] = missing.Checksums(list.URL, "*")
		}
	}
}

func sizeOf(in *scenario.Internet) int {
	return len(in.Files) + len(in.Images) + len(in.Packages) + len(in.StandIns)
}

// addPackages serves the distribution's packages as they are, and makes up the others in the repository that was added last.
// It reports whether it added a real one, which may bring the files and services that were missed too.
func (s *Supplier) addPackages(names []string) (addedReal bool, err error) {
	in := s.Internet
	var unknown []string
	for _, name := range names {
		name, _, _ = strings.Cut(name, "=")
		if !slices.Contains(in.DistributionPackages, name) && !slices.ContainsFunc(in.Packages, func(p scenario.Package) bool { return p.Name == name }) &&
			packageName.MatchString(name) && !slices.Contains(unknown, name) {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) == 0 {
		s.StaleLists = s.StaleLists || len(names) > 0 && !s.UsedNodes
		return false, nil
	}
	// A version that is asked for by number is that of the deployment's own repository, if it has one.
	inDistribution, err := s.InDistribution(slices.DeleteFunc(slices.Clone(unknown), func(name string) bool {
		return len(in.Packages) > 0 && versionOf(names, name) != ""
	}))
	if err != nil {
		return false, err
	}
	in.DistributionPackages = append(in.DistributionPackages, inDistribution...)
	for _, name := range unknown {
		if len(in.Packages) == 0 || slices.Contains(inDistribution, name) {
			continue
		}
		last := in.Packages[len(in.Packages)-1]
		if last.Name == "" {
			in.Packages = in.Packages[:len(in.Packages)-1]
		}
		in.Packages = append(in.Packages, scenario.Package{Repository: last.Repository, Format: last.Format, Name: name, Version: versionOf(names, name)})
	}
	return len(inDistribution) > 0, nil
}

// versionOf gives a version that fits what a request such as name=1.2.* asks for, or "" if none asks.
func versionOf(requests []string, name string) string {
	for _, request := range requests {
		if version, ok := strings.CutPrefix(request, name+"="); ok {
			return strings.NewReplacer(".*", ".1", "*", ".1").Replace(version)
		}
	}
	return ""
}

// standIn gives the last stand-in that fits, or nil.
func (s *Supplier) standIn(fits func(scenario.StandIn) bool) *scenario.StandIn {
	for i, program := range slices.Backward(s.Internet.StandIns) {
		if fits(program) {
			return &s.Internet.StandIns[i]
		}
	}
	return nil
}
