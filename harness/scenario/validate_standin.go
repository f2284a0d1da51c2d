package scenario

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/template"
)

// standIns checks internet.stand_ins. fileURLs has the URLs of internet.files, as checker.unique keeps them.
func (c *checker) standIns(in Internet, fileURLs map[string]string) {
	var packages []string
	for _, p := range in.Packages {
		if p.Name != "" && p.Path == "" {
			packages = append(packages, p.Name)
		}
	}
	names := map[string]string{}
	for i, s := range in.StandIns {
		at := item("internet.stand_ins", i)
		if c.required(at+".name", s.Name) {
			c.unique(names, at+".name", s.Name)
			if !packageName.MatchString(s.Name) {
				c.fault(at+".name", "%q is not a program's name, such as kubectl: its path goes under file", written(s.Name))
			}
		}
		if len(s.URL) == 0 && s.Package == "" && len(s.Nodes) == 0 {
			c.fault(at, "needs url, package or nodes, to say how it gets onto a node")
		}
		for j, url := range s.URL {
			if first, taken := fileURLs[url]; c.url(item(at+".url", j), url) && taken {
				c.fault(item(at+".url", j), "%q is a duplicate of %s", written(url), first)
			}
		}
		if s.Package != "" && !slices.Contains(packages, s.Package) {
			c.fault(at+".package", "internet.packages has no generated package %q: add it there, with its repository", written(s.Package))
		}
		if (s.Package != "" || len(s.Nodes) > 0) && s.File != "" {
			c.absolute(at+".file", s.File)
		}
		c.oneOf(at+".client", "client", s.Client, clientNames())
		for j, answer := range s.Answers {
			c.answer(item(at+".answers", j), answer)
		}
	}
}

func (c *checker) answer(at string, a Answer) {
	c.nodeFiles(at+".download", a.Download)
	c.nodeFiles(at+".write", a.Write)
	for i, address := range a.Listen {
		port, err := strconv.ParseUint(address, 10, 16)
		if (err != nil || port == 0) && !path.IsAbs(address) && !strings.Contains(address, "{{") {
			c.fault(item(at+".listen", i), "%q is neither a port from 1 to 65535 nor the absolute path of a socket", written(address))
		}
	}
	for i, pattern := range a.Remove {
		if !strings.HasPrefix(pattern, "{{") {
			c.absolute(item(at+".remove", i), pattern)
		}
	}
	if len(a.Exec) > 0 && (a.Service || len(a.Listen) > 0 || a.Exit != 0) {
		c.fault(at+".exec", "the program that it starts takes over, so exec cannot go with service, listen or exit")
	}
	if a.Exit < 0 || a.Exit > 255 {
		c.fault(at+".exit", "%d is not an exit status from 0 to 255", a.Exit)
	} else if a.Exit != 0 && (a.Service || len(a.Listen) > 0) {
		c.fault(at+".exit", "a service runs until it is stopped, so exit cannot go with service or listen")
	}
}

// nodeFiles checks the keys of a mapping of paths. What a template will give is not known yet.
func (c *checker) nodeFiles(at string, files map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasPrefix(name, "{{") {
			c.absolute(child(at, name), name)
		}
	}
}

// templateFunctions are those that a stand-in's templates may call, besides Go's own.
var templateFunctions = []string{
	"env", "proxy_variables", "node", "address", "args", "arg", "last", "option", "options", "exists", "read", "files", "field", "fields",
	"find", "replace", "split", "join", "quote", "certificate", "private_key", "public_key",
}

// templates checks the syntax of the stand-ins' templates. Parse does not, since masking a secret can break a saved scenario's.
func (c *checker) templates(standIns []StandIn) {
	functions := template.FuncMap{}
	for _, name := range templateFunctions {
		functions[name] = func() string { return "" }
	}
	check := func(at string, texts ...string) {
		for _, text := range texts {
			if _, err := template.New("text").Funcs(functions).Parse(text); err != nil {
				c.fault(at, `%v: the functions are %s, and {{"{{"}} gives the braces themselves`, err, strings.Join(templateFunctions, ", "))
			}
		}
	}
	checkMapping := func(at string, mapping map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(mapping)) {
			check(child(at, key), key, mapping[key])
		}
	}
	for i, s := range standIns {
		checkMapping(item("internet.stand_ins", i)+".env", s.Env)
		for j, a := range s.Answers {
			at := item(item("internet.stand_ins", i)+".answers", j)
			check(at, slices.Concat(a.Fetch, a.Pull, a.RuntimePull, a.Contact, a.Remove, a.Start, a.Exec, a.Listen)...)
			check(at+".when", a.When)
			check(at+".print", a.Print)
			check(at+".print_error", a.PrintError)
			checkMapping(at+".download", a.Download)
			checkMapping(at+".write", a.Write)
		}
	}
}
