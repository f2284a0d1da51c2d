package supply

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/policy/missing"
	"github.com/proxygate/proxygate/harness/scenario"
)

// madeUpPackage gives the generated package that most likely holds what has this name, or nil if there is none.
func (s *Supplier) madeUpPackage(name string) (best *scenario.Package) {
	for i, p := range s.Internet.Packages {
		if p.Name != "" && (best == nil || strings.Contains(p.Name, name) && (!strings.Contains(best.Name, name) || len(p.Name) < len(best.Name))) {
			best = &s.Internet.Packages[i]
		}
	}
	return best
}

func (s *Supplier) installer() *scenario.StandIn {
	return s.standIn(func(p scenario.StandIn) bool {
		return missing.IsInstaller(p) && len(p.Answers) > 0 && !p.Answers[0].Service
	})
}

func (s *Supplier) hasStandIn(name string) bool {
	return s.standIn(func(p scenario.StandIn) bool { return p.Name == name }) != nil
}

func put(files *map[string]string, name, text string) {
	if *files == nil {
		*files = map[string]string{}
	}
	(*files)[name] = text
}

func (s *Supplier) addService(name string) {
	if script := s.installer(); script != nil && s.installService(script, name) {
		return
	}
	p := s.madeUpPackage(name)
	// The service's own name is left for its command-line client.
	daemon := strings.TrimSuffix(name, "d") + "d"
	if p == nil || s.hasStandIn(daemon) {
		return
	}
	put(&p.Units, name+".service", "/usr/bin/"+daemon)
	s.Internet.StandIns = append(s.Internet.StandIns, scenario.StandIn{Name: daemon, Package: p.Name, Answers: []scenario.Answer{{Service: true}}})
}

// installService makes an install script's stand-in install a service, if the deployment edits that service's environment file.
// Otherwise only the real script knows how the service would get the proxy.
func (s *Supplier) installService(script *scenario.StandIn, name string) bool {
	install := &script.Answers[0]
	files := slices.Sorted(maps.Keys(install.Write))
	at := slices.IndexFunc(files, func(file string) bool {
		return slices.Contains([]string{name + ".service.env", name + ".env"}, path.Base(file)) || file == "/etc/default/"+name || file == "/etc/sysconfig/"+name
	})
	if at < 0 || slices.Contains(s.units, name+".service") {
		return at >= 0
	}
	s.units = append(s.units, name+".service")
	if len(install.Download) == 0 {
		from, _ := url.Parse(script.URL[0]) // it was parsed when it was added
		address := from.Scheme + "://" + from.Host + "/bin/" + name
		install.Fetch, install.Download = nil, map[string]string{"/usr/local/bin/" + name: address}
		s.Internet.StandIns = append(s.Internet.StandIns, scenario.StandIn{Name: name, URL: []string{address}})
	}
	for file, address := range install.Download {
		put(&install.Write, "/etc/systemd/system/"+name+".service", unit(files[at], file+" "+name))
		program := s.standIn(func(p scenario.StandIn) bool { return slices.Contains(p.URL, address) })
		program.Answers = append(program.Answers, scenario.Answer{Args: []string{name}, Service: true})
	}
	return true
}

func unit(environmentFile, command string) string {
	return fmt.Sprintf("[Service]\nEnvironmentFile=%s\nExecStart=%s\n[Install]\nWantedBy=multi-user.target\n", environmentFile, command)
}

// lastService gives the answer of the service that was added last, or nil.
func (s *Supplier) lastService() *scenario.Answer {
	for _, program := range slices.Backward(s.Internet.StandIns) {
		for i, answer := range slices.Backward(program.Answers) {
			if answer.Service {
				return &program.Answers[i]
			}
		}
	}
	return nil
}

func (s *Supplier) addPort(port string) {
	isServed := func(p scenario.StandIn) bool {
		return slices.ContainsFunc(p.Answers, func(a scenario.Answer) bool { return slices.Contains(a.Listen, port) })
	}
	if service := s.lastService(); service != nil && s.standIn(isServed) == nil {
		service.Listen = append(service.Listen, port)
	}
}

var programPath = regexp.MustCompile(`/(s?bin|libexec)/|\.(sh|bash|py|pl|rb)$`)

// addFile moves a program to where it is looked for in its unpacked archive, or else has something make an empty file.
func (s *Supplier) addFile(file string) {
	for i, program := range s.Internet.StandIns {
		for _, address := range program.URL {
			folder := missing.ArchiveStem(address)
			if _, rest, found := strings.Cut(file, "/"+folder+"/"); folder != "" && found && path.Base(file) == program.Name {
				s.Internet.StandIns[i].File = folder + "/" + rest
				return
			}
		}
	}
	if programPath.MatchString(file) {
		// An empty file would run as a script that does nothing, and succeed.
		s.addProgram(path.Base(file), file)
	} else if script := s.installer(); script != nil {
		put(&script.Answers[0].Write, file, script.Answers[0].Write[file])
	} else if p := s.madeUpPackage(path.Base(path.Dir(file))); p != nil {
		put(&p.Files, file, "")
	} else if service := s.lastService(); service != nil {
		put(&service.Write, file, "")
	}
}

// addProgram puts a stand-in into a generated package. file may be empty.
func (s *Supplier) addProgram(name, file string) {
	if p := s.madeUpPackage(name); p != nil && !s.hasStandIn(name) {
		s.Internet.StandIns = append(s.Internet.StandIns, scenario.StandIn{
			Name: name, Package: p.Name, File: file, Version: name + " " + cmp.Or(p.Version, "1.0"),
		})
	}
}
