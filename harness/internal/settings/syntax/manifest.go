package syntax

import (
	"cmp"
	"encoding/base64"
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxVariables bounds the work that aliases can multiply.
const maxVariables = 200_000

// Container is a container of a Kubernetes pod or of a workload's pod template.
type Container struct {
	// Kind, Namespace and Object identify the pod or the workload.
	Kind, Namespace, Object string
	Name                    string
	// Command is the program, if the manifest names one.
	Command string
	// Env is in the order that Kubernetes applies it: envFrom, then env. A leading env command comes last.
	Env []Entry
	// EnvFrom names the ConfigMaps and Secrets under envFrom that are not at hand.
	EnvFrom []Entry
	// Words are those of the command and its arguments.
	Words []Word
}

// Containers finds every container in a file's documents. It looks for pod
// specs at any depth, which covers custom workloads as well as the built-in ones.
// A reference to a ConfigMap or a Secret is followed if these documents define it, or else elsewhere does.
func Containers(documents []Node, elsewhere Stores) ([]Container, error) {
	m := manifest{data: Stores{}, elsewhere: elsewhere}
	objects, seen := slices.Clone(documents), map[Node]bool{}
	for i := 0; i < len(objects); i++ {
		object := objects[i]
		kind := object.Get("kind").Text()
		if items := object.Get("items"); strings.HasSuffix(kind, "List") && !seen[items] {
			seen[items] = true
			objects = append(objects, items.Items()...)
		} else if (kind == "ConfigMap" || kind == "Secret") && !seen[object] {
			seen[object] = true
			m.remember(kind, object)
		}
	}
	for _, object := range objects {
		owner := Container{
			Kind:      object.Get("kind").Text(),
			Namespace: cmp.Or(object.Get("metadata", "namespace").Text(), "default"),
			Object:    object.Get("metadata", "name").Text(),
		}
		m.search(object.Get("spec"), owner, map[Node]bool{})
	}
	if m.work > maxVariables {
		return m.containers, &Error{Cause: "it expands to too many values"}
	}
	return m.containers, nil
}

// Stores holds the data of ConfigMaps and Secrets, under keys such as "ConfigMap/name".
type Stores map[string][]Entry

// Add adds the ConfigMaps and Secrets among a file's documents.
func (s Stores) Add(documents []Node) {
	m := manifest{data: s}
	for _, object := range documents {
		if kind := object.Get("kind").Text(); kind == "ConfigMap" || kind == "Secret" {
			m.remember(kind, object)
		}
	}
}

type manifest struct {
	data, elsewhere Stores
	containers      []Container
	work            int
}

func (m *manifest) spend(work int) bool {
	m.work += work
	return m.work <= maxVariables
}

func (m *manifest) remember(kind string, object Node) {
	key := kind + "/" + object.Get("metadata", "name").Text()
	if _, known := m.data[key]; !known {
		m.data[key] = nil // It may be empty.
	}
	for _, section := range []string{"data", "stringData"} {
		for _, field := range object.Get(section).Fields() {
			value := field.Value.Written()
			if !m.spend(1 + len(value)>>10) {
				return
			}
			if kind == "Secret" && section == "data" {
				decoded, _ := base64.StdEncoding.DecodeString(value)
				value = string(decoded)
			}
			m.data[key] = append(m.data[key], Entry{Section: kind, Name: field.Key, Value: value, Line: field.Line})
		}
	}
}

func (m *manifest) search(node Node, owner Container, seen map[Node]bool) {
	if node.IsScalar() || seen[node] || !m.spend(1) {
		return
	}
	seen[node] = true
	for _, item := range node.Items() {
		m.search(item, owner, seen)
	}
	for _, field := range node.Fields() {
		switch field.Key {
		case "containers", "initContainers", "ephemeralContainers":
			for _, item := range field.Value.Items() {
				if !m.spend(1) {
					return
				}
				m.containers = append(m.containers, m.container(item, owner))
			}
		case "openAPIV3Schema":
			// A CustomResourceDefinition describes containers at great length, and has none.
		default:
			m.search(field.Value, owner, seen)
		}
	}
}

var reference = regexp.MustCompile(`\$\$|\$\([^()]+\)`)

func (m *manifest) container(node Node, container Container) Container {
	container.Name = node.Get("name").Text()
	known := map[string]Entry{}
	add := func(entry Entry) bool {
		known[entry.Name] = entry
		container.Env = append(container.Env, entry)
		return m.spend(1 + len(entry.Value)>>10)
	}
	for _, source := range node.Get("envFrom").Items() {
		configMap, secret := source.Get("configMapRef"), source.Get("secretRef")
		entries, found := m.referred(configMap, secret)
		if !found {
			container.EnvFrom = append(container.EnvFrom, Entry{Name: configMap.Get("name").Text() + secret.Get("name").Text(), Line: source.Line()})
		}
		for _, entry := range entries {
			if entry.Name = source.Get("prefix").Text() + entry.Name; !add(entry) {
				return container
			}
		}
	}
	for _, variable := range node.Get("env").Items() {
		entry := Entry{Name: variable.Get("name").Text(), Line: variable.Get("name").Line()}
		room := maxValue
		entry.Value = reference.ReplaceAllStringFunc(variable.Get("value").Written(), func(match string) string {
			if match == "$$" {
				return "$"
			}
			other, ok := known[match[2:len(match)-1]]
			if room -= len(other.Value); !ok || other.RunTime || room < 0 {
				entry.RunTime = true
				return match
			}
			return other.Value
		})
		configMap, secret := variable.Get("valueFrom", "configMapKeyRef"), variable.Get("valueFrom", "secretKeyRef")
		key := cmp.Or(configMap.Get("key").Text(), secret.Get("key").Text())
		if variable.Get("valueFrom").Fields() != nil {
			entry.Value, entry.RunTime = "$(valueFrom)", true
		}
		store, _ := m.referred(configMap, secret)
		for _, stored := range store {
			if stored.Name == key {
				entry.Value, entry.RunTime = stored.Value, false
			}
		}
		if !add(entry) {
			return container
		}
	}
	for _, word := range slices.Concat(node.Get("command").Items(), node.Get("args").Items()) {
		if !m.spend(1 + len(word.Text())>>10) {
			return container
		}
		container.Words = append(container.Words, Word{Text: word.Text(), Line: word.Line()})
	}
	if command := node.Get("command").Items(); len(command) > 0 {
		container.Command = command[0].Text()
		for _, word := range slices.Concat(command[1:], node.Get("args").Items()) {
			if path.Base(container.Command) != "env" {
				break
			}
			if name, value, assigns := strings.Cut(word.Text(), "="); !assigns {
				container.Command = name
			} else if !add(Entry{Name: name, Value: value, Line: word.Line(), RunTime: strings.Contains(value, "$(")}) {
				break
			}
		}
	}
	return container
}

func (m *manifest) referred(configMap, secret Node) (entries []Entry, found bool) {
	key, reference := "ConfigMap/"+configMap.Get("name").Text(), configMap
	if secret.Exists() {
		key, reference = "Secret/"+secret.Get("name").Text(), secret
	}
	if entries, found = m.data[key]; !found {
		entries, found = m.elsewhere[key]
		// Their own lines are another file's.
		entries = slices.Clone(entries)
		for i := range entries {
			entries[i].Line = reference.Line()
		}
	}
	m.spend(len(entries))
	return entries, found
}
