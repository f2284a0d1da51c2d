package missing

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// YAML writes a scenario's internet key, with a line for each entry that needs no more, and no newline at its end.
func YAML(in scenario.Internet) (string, error) { return write(in, 0) }

// Line is YAML on one line.
func Line(in scenario.Internet) (string, error) { return write(in, yaml.FlowStyle) }

func write(in scenario.Internet, style yaml.Style) (string, error) {
	whole, err := (&scenario.Scenario{Internet: in}).YAML()
	if err != nil {
		return "", err
	}
	var doc yaml.Node
	if err := yaml.Unmarshal(whole, &doc); err != nil {
		return "", err
	}
	root := doc.Content[0]
	at := slices.IndexFunc(root.Content, func(key *yaml.Node) bool { return key.Value == "internet" })
	if at < 0 {
		return "", nil
	}
	root.Content = root.Content[at : at+2]
	root.Style, root.Content[1].Style = 0, style
	for _, list := range root.Content[1].Content {
		for _, entry := range list.Content {
			if entry.Kind == yaml.MappingNode && !slices.ContainsFunc(entry.Content, func(key *yaml.Node) bool { return key.Value == "answers" }) {
				entry.Style = yaml.FlowStyle
			}
		}
	}
	text, err := yaml.Dump(root, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false))
	return strings.TrimSuffix(string(text), "\n"), err
}

// For gives the entries that serve all these misses. What only the real thing can answer gets a path to fill in.
func For(misses []evidence.Miss) (in scenario.Internet) {
	for _, miss := range misses {
		if !Add(&in, miss.URL) {
			AddLocal(&in, miss.URL)
		}
	}
	return in
}

// AddLocal adds an entry that serves a URL from a local path, which the user has to fill in.
func AddLocal(in *scenario.Internet, address string) {
	address, _, _ = strings.Cut(address, "?")
	repository, isGit := strings.CutSuffix(address, "/info/refs")
	if !isGit {
		addFile(in, scenario.File{URL: address, Path: "LOCAL/" + path.Base(address)})
	} else if !slices.ContainsFunc(in.Git, func(r scenario.GitRepository) bool { return r.URL == repository }) {
		in.Git = append(in.Git, scenario.GitRepository{URL: repository, Path: "LOCAL/" + path.Base(repository)})
	}
}
