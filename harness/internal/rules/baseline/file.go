package baseline

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// Version is the baseline format that this release writes.
const Version = 1

// maxBytes holds some 60,000 entries.
const maxBytes = 15 << 20

// Load reads a baseline file.
func Load(path string) (*Baseline, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(data, path)
}

// Parse reads a baseline. The error lists every fault, one a line.
func Parse(data []byte, filename string) (*Baseline, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s is larger than a baseline may be (%d MiB)", filename, maxBytes>>20)
	}
	var head struct {
		Version int         `yaml:"version"`
		Accept  []yaml.Node `yaml:"accept"`
	}
	// A newer format may have another shape, so its version is reported before any other fault.
	err := yaml.Unmarshal(data, &head)
	_, wrongShape := errors.AsType[*yaml.LoadErrors](err)
	switch {
	case err != nil && !wrongShape:
		return nil, fmt.Errorf("%s: %w", filename, err)
	case head.Version > Version:
		return nil, fmt.Errorf("%s has format version %d, and this proxygate reads up to %d: use a newer proxygate", filename, head.Version, Version)
	case head.Version < 1:
		return nil, fmt.Errorf("%s is not a baseline: it needs \"version: %d\" and a list under \"accept\"", filename, Version)
	}

	b := &Baseline{}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(b); err != nil {
		return nil, explain(filename, err)
	}
	// Entries after a --- would accept nothing, and Append would drop them.
	for {
		var rest yaml.Node
		if err := decoder.Decode(&rest); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", filename, err)
		} else if len(rest.Content) > 0 && rest.Content[0].Tag != "!!null" {
			return nil, fmt.Errorf("%s:%d: a second YAML document starts here: put all entries in one list under \"accept\"", filename, rest.Line)
		}
	}
	if len(b.Accept) != len(head.Accept) {
		return nil, fmt.Errorf("%s: accept has an empty entry", filename)
	}
	var faults []error
	for i, entry := range b.Accept {
		// Earlier releases wrote a missed URL with its credentials, which findings now mask.
		if !strings.Contains(entry.Cause, "*") {
			b.Accept[i].Cause = redact.Query(entry.Cause)
		}
		at := fmt.Sprintf("%s:%d", filename, head.Accept[i].Line)
		if !slices.Contains(rulebook.Names(), entry.Rule) {
			faults = append(faults, fmt.Errorf("%s: there is no rule %q", at, entry.Rule))
		}
		if strings.TrimSpace(entry.Reason) == "" {
			faults = append(faults, fmt.Errorf("%s: the entry needs a reason: say why this %s finding is accepted", at, entry.Rule))
		}
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return b, nil
}

// explain gives a line for each value that does not fit, without the names of Go's types.
func explain(filename string, err error) error {
	all, ok := errors.AsType[*yaml.LoadErrors](err)
	if !ok {
		return fmt.Errorf("%s: %w", filename, err)
	}
	plain := strings.NewReplacer("not found in type baseline.Entry", "is not a key of an entry", "not found in type baseline.Baseline", "is not a key of a baseline")
	var faults []error
	for _, fault := range all.Errors {
		faults = append(faults, fmt.Errorf("%s:%d: %s", filename, fault.Mark.Line, plain.Replace(fault.Message)))
	}
	return errors.Join(faults...)
}

const header = "# Findings that are known and accepted, for proxygate's --baseline.\n"

// Append adds entries to the text of a valid baseline, whose comments stay. With no text, it starts one.
func Append(text []byte, entries []Entry) ([]byte, error) {
	if len(text) == 0 {
		text = fmt.Appendf(nil, "%sversion: %d\n", header, Version)
	}
	var document, added yaml.Node
	if err := errors.Join(yaml.Unmarshal(text, &document), added.Encode(entries)); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("the text is not a baseline")
	}
	root := document.Content[0]
	at := 0
	for at < len(root.Content) && root.Content[at].Value != "accept" {
		at += 2
	}
	if at == len(root.Content) {
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "accept"}, &yaml.Node{})
	}
	accept := root.Content[at+1]
	accept.Kind, accept.Tag, accept.Value, accept.Style = yaml.SequenceNode, "", "", 0
	accept.Content = append(accept.Content, added.Content...)

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&document), encoder.Close())
	return out.Bytes(), err
}
