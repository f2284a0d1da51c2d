// Package starter reads a project and writes its first scenario.
package starter

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/proxygate/proxygate/harness/internal/policy/missing"
	"github.com/proxygate/proxygate/harness/internal/project/playbook"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

//go:embed scenario.yaml.tmpl
var source string

var layout = template.Must(template.New("").Funcs(template.FuncMap{"text": text, "list": list, "internet": missing.YAML}).Parse(source))

// Draft is a scenario file that is being written. With neither Playbook nor Script it is a sample.
type Draft struct {
	// File is the scenario's file, and Source the playbook, role or script that it is for.
	File, Source string

	Name  string
	Nodes []scenario.Node
	// Unread are the hosts patterns whose groups only Ansible can work out.
	Unread []string
	// Ansible has the lines under that key.
	Ansible []string
	// Galaxy is nil if the project and the controller have all that the project requires.
	Galaxy   *Galaxy
	Playbook string
	// Project is set where the default would leave the playbook's roles behind.
	Project string
	// Vars and Environment are the lines, under those keys of the step, that give the playbook the proxy.
	Vars, Environment []string
	Script            string
	// Copies take the script and its files to the node, or with OnController to the controller. Commands run it.
	Copies       []scenario.Copy
	OnController bool
	Commands     []string

	// Brief leaves out the examples of further keys. The fields after it are what runs of the scenario have added.
	Brief    bool
	Internet scenario.Internet
	// Refresh adds a step that fills apt's package lists.
	Refresh bool
	// Components is the YAML of that key.
	Components string
	// Unfinished says that a step fails for want of something in the lab.
	Unfinished bool

	// given is the path that the draft was read from.
	given string
	// play is the playbook to write for a role that has none, and saved what File was last given.
	play, saved []byte
}

// Read makes a draft of the scenario file out for a playbook, a script, or the project in a folder.
// cores gives the version of ansible-core in each built-in controller.
func Read(out, source string, cores map[string]string) (*Draft, error) {
	info, err := os.Stat(source)
	if err != nil {
		return nil, err
	}
	d := &Draft{File: out, Source: source, given: source, Name: "sample", Nodes: []scenario.Node{{Name: "node1"}}}
	d.Internet.Direct = scenario.Serve
	if info.IsDir() {
		d.Source = find(source)
		if isRole(source) && !isYAML(d.Source) {
			return d, d.readRole(source, cores)
		}
	}
	switch {
	case d.Source == "":
		d.Internet.Files = []scenario.File{{URL: "https://dl.example.test/tool", Text: "hello"}}
		d.Commands = append(d.exports(), "curl -fsS https://dl.example.test/tool")
		return d, nil
	case isYAML(d.Source):
		d.Name = nameFor(stem(d.Source))
		return d, d.readPlaybook(rootOf(d.Source), d.Source, cores)
	}
	d.Name = nameFor(stem(d.Source))
	return d, d.readScript(d.Source)
}

// Save writes the draft. It replaces only a file that it wrote itself and that nobody has changed since.
func (d *Draft) Save() error {
	var content bytes.Buffer
	if err := layout.Execute(&content, d); err != nil {
		return err
	}
	if _, err := scenario.Parse(content.Bytes(), d.File); err != nil {
		return fmt.Errorf("cannot make a valid scenario for %s: %w", d.Source, err)
	}
	var err error
	if d.saved == nil {
		err = d.createFiles(content.Bytes())
	} else {
		err = rundir.EditFile(d.File, func(now []byte) ([]byte, error) {
			if !bytes.Equal(now, d.saved) {
				return nil, fmt.Errorf("%s was changed while init was running, so init leaves it as it is", d.File)
			}
			return content.Bytes(), nil
		})
	}
	if err == nil {
		d.saved = content.Bytes()
	}
	return err
}

func (d *Draft) createFiles(content []byte) error {
	if err := create(d.File, content); err != nil || d.play == nil {
		return err
	}
	err := create(d.playFile(), d.play)
	if err != nil {
		_ = os.Remove(d.File)
	}
	return err
}

func create(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists: remove it, or name another file with --out", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN_.-]+`)

func nameFor(name string) string { return strings.Trim(unsafeInName.ReplaceAllString(name, "-"), ".") }

// noProxy lists what the draft's nodes must reach directly.
func (d *Draft) noProxy() []string {
	entries := []string{"localhost", "127.0.0.1"}
	for i, node := range d.Nodes {
		entries = append(entries, node.Name, wire.Main.Addresses(scenario.IPv4, wire.FirstNode+i)[0].String())
	}
	return entries
}

// local gives a path as the scenario has to write it.
func (d *Draft) local(path string) string {
	rel, err := relative(filepath.Dir(d.File), path)
	if err != nil {
		return path
	}
	return filepath.ToSlash(rel)
}

// readText gives the text of a file as an editor would show it, and "" if it is no regular file of a moderate size.
func readText(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 4<<20 {
		return ""
	}
	data, _ := os.ReadFile(path) // a run reports a file that it needs and cannot read
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
}

// firstMatch gives the first file below root that fits one of the patterns, which are tried in order.
func firstMatch(root string, patterns ...string) string {
	for _, pattern := range patterns {
		if names, _ := fs.Glob(os.DirFS(root), pattern); len(names) > 0 {
			return filepath.Join(root, names[0])
		}
	}
	return ""
}

func relative(dir, path string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return filepath.Rel(dir, path)
}

// usualNames are what projects call their entry point, likeliest first.
var usualNames = []string{"site", "cluster", "playbook", "deploy", "install", "main", "setup", "bootstrap", "provision"}

// find prefers a playbook to a script, then a usual name to any other.
func find(dir string) string {
	var playbooks, scripts []string
	for _, sub := range []string{".", "playbooks", "ansible", "ansible/playbooks", "deploy", "scripts"} {
		entries, _ := os.ReadDir(filepath.Join(dir, sub)) // most of these folders do not exist
		for _, entry := range entries {
			path := filepath.Join(dir, sub, entry.Name())
			if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			if ext := filepath.Ext(path); ext == ".sh" || ext == ".bash" {
				scripts = append(scripts, path)
			} else if isYAML(path) {
				if _, err := playbook.Plays(path); err == nil {
					playbooks = append(playbooks, path)
				}
			}
		}
	}
	rank := func(path string) int {
		return slices.Index(append(slices.Clone(usualNames), stem(path)), stem(path))
	}
	for _, candidates := range [][]string{playbooks, scripts} {
		if len(candidates) > 0 {
			return slices.MinFunc(candidates, func(a, b string) int { return rank(a) - rank(b) })
		}
	}
	return ""
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func isYAML(path string) bool {
	ext := strings.ToLower(filepath.Ext(path))
	return ext == ".yml" || ext == ".yaml"
}

var needsNoQuotes = regexp.MustCompile(`^[\w./][\w./-]*$`)

// text writes a YAML value. Go's escapes are YAML's too.
func text(s string) string {
	if needsNoQuotes.MatchString(s) && !strings.EqualFold(s, "null") {
		return s
	}
	return strconv.Quote(s)
}

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = text(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
