// Package baseline reads and writes lists of known findings, so that only new ones fail a run.
package baseline

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/component"
	"github.com/proxygate/proxygate/harness/internal/rulebook"
	"github.com/proxygate/proxygate/internal/glob"
)

// Version is the baseline format that this release writes.
const Version = 1

// maxBytes holds some 20,000 entries.
const maxBytes = 8 << 20

// Baseline is a baseline file. A nil Baseline accepts nothing.
type Baseline struct {
	Version int     `yaml:"version"`
	Accept  []Entry `yaml:"accept"`
}

// Entry accepts the findings of Rule that match all its other fields, which are globs.
// Step and Node must match every step and node in which the finding was seen.
type Entry struct {
	Rule      string `yaml:"rule"`
	Scenario  string `yaml:"scenario,omitempty"`
	Step      string `yaml:"step,omitempty"`
	Node      string `yaml:"node,omitempty"`
	Component string `yaml:"component,omitempty"`
	Unit      string `yaml:"unit,omitempty"`
	Pod       string `yaml:"pod,omitempty"`
	Exe       string `yaml:"exe,omitempty"`
	Script    string `yaml:"script,omitempty"`
	Task      string `yaml:"task,omitempty"`
	Target    string `yaml:"target,omitempty"`
	File      string `yaml:"file,omitempty"`
	Cause     string `yaml:"cause,omitempty"`
	Reason    string `yaml:"reason"`
}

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
	_, wrongShape := errors.AsType[*yaml.TypeError](err)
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
		plain := strings.NewReplacer("not found in type baseline.Entry", "is not a key of an entry", "not found in type baseline.Baseline",
			"is not a key of a baseline", "yaml: unmarshal errors:\n  line ", "", "\n  line ", "\n"+filename+":")
		return nil, fmt.Errorf("%s:%s", filename, plain.Replace(err.Error()))
	}
	if len(b.Accept) != len(head.Accept) {
		return nil, fmt.Errorf("%s: accept has an empty entry", filename)
	}
	var faults []error
	for i, entry := range b.Accept {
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

// Add accepts a finding, unless an entry already does.
// The entry has only what stays the same between runs: no line, node or pod, and a step only where the rule is about one.
func (b *Baseline) Add(scenario string, f evidence.Finding, reason string) {
	if slices.ContainsFunc(b.Accept, func(e Entry) bool { return e.Accepts(scenario, f) }) {
		return
	}
	actor := component.Stable(f.Actor)
	if f.Flow == nil && f.Rule != rulebook.StepFailed && f.Rule != rulebook.MirrorMiss {
		// A setting is known by its file or its unit, whichever program or task was first seen with it.
		actor.Task = ""
		if f.File != "" || f.Unit != "" {
			actor.Exe, actor.Script = "", ""
		}
	}
	entry := Entry{
		Rule: f.Rule, Scenario: scenario, Component: f.Component, Unit: actor.Unit, Exe: actor.Exe, Script: actor.Script,
		Task: actor.Task, Target: f.Target, File: f.File, Cause: f.Cause, Reason: reason,
	}
	if f.Rule == rulebook.StepFailed || f.Rule == rulebook.SettingDrift || f.Rule == rulebook.ServiceRestarted {
		entry.Step = f.Step
	}
	if entry.Exe == "" && f.Flow != nil {
		// With no exe, the entry would accept every program.
		entry.Exe = unknownExe
	}
	b.Accept = append(b.Accept, entry)
}

// unknownExe is the exe of a flow whose process could not be named.
const unknownExe = "(unknown)"

// AppliesTo reports whether the entry is meant for a scenario.
func (e Entry) AppliesTo(scenario string) bool { return matches(e.Scenario, scenario) }

// Accepts reports whether the entry accepts a finding of a scenario.
func (e Entry) Accepts(scenario string, f evidence.Finding) bool {
	if e.Rule != f.Rule {
		return false
	}
	actor := component.Stable(f.Actor)
	if actor.Exe == "" && f.Flow != nil {
		actor.Exe = unknownExe
	}
	return e.AppliesTo(scenario) && matches(e.Target, f.Target) && matches(e.File, f.File) && matches(e.Cause, f.Cause) &&
		matches(e.Component, f.Component) && matches(e.Unit, actor.Unit) && matches(e.Pod, actor.Pod) && matches(e.Task, actor.Task) &&
		matchesProgram(e.Exe, actor.Exe) && matchesProgram(e.Script, actor.Script) &&
		matchesAll(e.Step, f.Step, f.Steps) && matchesAll(e.Node, f.Node, f.Nodes)
}

func matches(pattern, text string) bool {
	return pattern == "" || pattern == text || text != "" && glob.Match(pattern, text)
}

func matchesProgram(pattern, file string) bool {
	return matches(pattern, file) || matches(pattern, file[strings.LastIndexByte(file, '/')+1:]) || matches(pattern, component.Program(file))
}

func matchesAll(pattern, first string, all []string) bool {
	return matches(pattern, first) && !slices.ContainsFunc(all, func(text string) bool { return !matches(pattern, text) })
}

// String names the entry for a person who must find it in the file.
func (e Entry) String() string {
	text := e.Rule
	for _, field := range [][2]string{
		{"step", e.Step}, {"node", e.Node}, {"component", e.Component}, {"unit", e.Unit}, {"pod", e.Pod}, {"exe", e.Exe},
		{"script", e.Script}, {"task", e.Task}, {"target", e.Target}, {"file", e.File}, {"cause", e.Cause},
	} {
		if field[1] != "" {
			text += ", " + field[0] + " " + field[1]
		}
	}
	return text
}
