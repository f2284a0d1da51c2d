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
}

// Containers finds every container in a file's documents. It looks for pod
// specs at any depth, which covers custom workloads as well as the built-in ones.
// A reference to a ConfigMap or a Secret is followed if the same file defines it.
func Containers(documents []Node) ([]Container, error) {
	m := manifest{data: map[string][]Entry{}}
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

type manifest struct {
	data       map[string][]Entry // by kind and name
	containers []Container
	work       int
}

func (m *manifest) spend(work int) bool {
	m.work += work
	return m.work <= maxVariables
}

func (m *manifest) remember(kind string, object Node) {
	key := kind + "/" + object.Get("metadata", "name").Text()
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
	known := map[string]string{}
	add := func(entry Entry) bool {
		known[entry.Name] = entry.Value
		container.Env = append(container.Env, entry)
		return m.spend(1 + len(entry.Value)>>10)
	}
	for _, source := range node.Get("envFrom").Items() {
		for _, entry := range m.referred(source.Get("configMapRef"), source.Get("secretRef")) {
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
			value, ok := known[match[2:len(match)-1]]
			if room -= len(value); !ok || room < 0 {
				return match
			}
			return value
		})
		configMap, secret := variable.Get("valueFrom", "configMapKeyRef"), variable.Get("valueFrom", "secretKeyRef")
		key := cmp.Or(configMap.Get("key").Text(), secret.Get("key").Text())
		for _, stored := range m.referred(configMap, secret) {
			if stored.Name == key {
				entry.Value = stored.Value
			}
		}
		if !add(entry) {
			return container
		}
	}
	if command := node.Get("command").Items(); len(command) > 0 {
		container.Command = command[0].Text()
		for _, word := range slices.Concat(command[1:], node.Get("args").Items()) {
			if path.Base(container.Command) != "env" {
				break
			}
			if name, value, assigns := strings.Cut(word.Text(), "="); !assigns {
				container.Command = name
			} else if !add(Entry{Name: name, Value: value, Line: word.Line()}) {
				break
			}
		}
	}
	return container
}

func (m *manifest) referred(configMap, secret Node) []Entry {
	entries := slices.Concat(m.data["ConfigMap/"+configMap.Get("name").Text()], m.data["Secret/"+secret.Get("name").Text()])
	m.spend(len(entries))
	return entries
}
