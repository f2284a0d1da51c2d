// Package starter writes a first scenario for a playbook or a script.
package starter

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/proxygate/proxygate/harness/internal/project/playbook"
	"github.com/proxygate/proxygate/harness/scenario"
)

//go:embed scenario.yaml.tmpl
var source string

var layout = template.Must(template.New("").Funcs(template.FuncMap{"text": text, "list": list}).Parse(source))

// draft fills the template. With neither Playbook nor Script it is a sample.
type draft struct {
	Name  string
	Nodes []scenario.Node
	// EmptyGroups are only ever excluded by the plays.
	EmptyGroups []string
	// Unread are the hosts patterns whose groups only Ansible can work out.
	Unread   []string
	Playbook string
	// Project is set where the default would leave the playbook's roles behind.
	Project string
	Script  string
	// Remote is the script's path on the node, and Command runs it.
	Remote, Command string
}

// Write creates the scenario file out for a playbook, a script, or the likeliest
// one in a folder, and returns which it took. That is "" if a folder has none.
func Write(out, source string) (string, error) {
	info, err := os.Stat(source)
	if err != nil {
		return "", err
	}
	if info.IsDir() {
		source = find(source)
	}
	d, err := draftFor(source, filepath.Dir(out))
	if err != nil {
		return "", err
	}
	var content bytes.Buffer
	if err := layout.Execute(&content, d); err != nil {
		return "", err
	}
	if _, err := scenario.Parse(content.Bytes(), out); err != nil {
		return "", fmt.Errorf("cannot make a valid scenario for %s: %w", source, err)
	}
	return source, create(out, content.Bytes())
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

func draftFor(source, dir string) (draft, error) {
	d := draft{Name: "sample", Nodes: []scenario.Node{{Name: "node1"}}}
	if source == "" {
		return d, nil
	}
	base := unsafeInName.ReplaceAllString(filepath.Base(source), "-")
	d.Name = strings.Trim(strings.TrimSuffix(base, filepath.Ext(base)), ".")
	path, err := relative(dir, source)
	if err != nil {
		return d, err
	}
	if !isYAML(source) {
		content, err := firstBytes(source)
		d.Script, d.Remote = path, "/root/"+base
		d.Command = "bash " + d.Remote
		if bytes.HasPrefix(content, []byte("#!")) || bytes.HasPrefix(content, []byte("\x7fELF")) {
			d.Command = "chmod +x " + d.Remote + "\n      " + d.Remote
		}
		return d, err
	}
	patterns, err := hostsPatterns(source)
	if err != nil {
		return d, err
	}
	d.Playbook = path
	if folder := filepath.Dir(path); !filepath.IsLocal(path) && filepath.Base(folder) == "playbooks" {
		d.Project = filepath.Dir(folder)
	}
	d.Nodes, d.EmptyGroups, d.Unread = inventory(patterns)
	return d, nil
}

// firstBytes reads enough of a file to tell a program or a script with an interpreter line from plain commands.
func firstBytes(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 4))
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
