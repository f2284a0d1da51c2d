package scenario

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
)

// Load reads a scenario file, validates it and checks that the local files it
// names exist. Dir is the file's folder. The error lists every fault, one a line.
func Load(path string) (*Scenario, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder: name its scenario files, as in %s", path, filepath.Join(path, "*.yaml"))
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s, c := parse(data, path)
	if s != nil {
		s.Dir = dir
		if len(s.Steps) == 0 && c.given("steps") {
			c.fault("steps", "needs at least one step: a run of nothing would prove nothing")
		}
		c.localFiles(s)
		c.templates(s.Internet.StandIns)
	}
	if err := c.err(); err != nil {
		return nil, err
	}
	return s, nil
}

// Parse is Load for a file that is already in memory. It does not touch the
// disk: filename only gives the default Name, Dir, and the start of each fault.
// It accepts "steps: []", which is how a lab that got its steps from Go is saved.
func Parse(data []byte, filename string) (*Scenario, error) {
	s, c := parse(data, filename)
	if err := c.err(); err != nil {
		return nil, err
	}
	return s, nil
}

// ParsePart reads a part of a scenario on its own, such as Proxy, Vars or a struct that embeds Scenario
// and adds keys by their json tags. Validate checks what depends on the rest. source starts each fault.
func ParsePart[T any](data []byte, source string) (T, error) {
	var part T
	c := checkerOf(source)
	proxy, isProxy := any(&part).(*Proxy)
	var path string
	if isProxy {
		path = "proxy"
	} else if reflect.TypeFor[T]() == varsType {
		path = "vars"
	}
	if root := c.document(data, "a mapping of keys to values is wanted"); root != nil {
		c.decode(root, path, reflect.ValueOf(&part).Elem())
	}
	if isProxy {
		c.hide(proxy.Auth)
	}
	if err := c.err(); err != nil {
		return *new(T), err
	}
	return part, nil
}

func checkerOf(filename string) *checker {
	return &checker{file: filename, places: map[string]position{}, unread: map[string]bool{}}
}

// parse returns as much of the scenario as could be read, or nil.
func parse(data []byte, filename string) (*Scenario, *checker) {
	c := checkerOf(filename)
	root := c.document(data, "a scenario is a mapping with version, nodes and steps (proxygate init writes one for a playbook)")
	if root == nil || !c.knownVersion(root) {
		return nil, c
	}
	s := &Scenario{Dir: filepath.Dir(filename)}
	c.places[""] = positionOf(root)
	c.decode(root, "", reflect.ValueOf(s).Elem())
	if s.Name == "" {
		s.Name = nameOf(filename)
	}
	if s.Version == 0 {
		c.fault("version", "is missing: start the file with \"version: %d\"", Version)
	}
	if !c.given("steps") {
		c.fault("steps", "is missing or empty")
	}
	c.scenario(s)
	return s, c
}

func nameOf(filename string) string {
	if filename == "" {
		return ""
	}
	base := filepath.Base(filename)
	switch ext := filepath.Ext(base); strings.ToLower(ext) {
	case ".yaml", ".yml", ".json":
		if base != ext {
			return strings.TrimSuffix(base, ext)
		}
	}
	return base
}
