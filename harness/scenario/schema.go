package scenario

import (
	"encoding/json"
	"reflect"

	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
)

// schema is the part of JSON Schema, draft 7, that the format needs. Editors support that draft best.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        json.RawMessage    `json:"type,omitempty"`
	Enum        []json.RawMessage  `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Patterns    map[string]*schema `json:"patternProperties,omitempty"`
	Additional  json.RawMessage    `json:"additionalProperties,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	MinItems    int                `json:"minItems,omitempty"`
	MaxItems    int                `json:"maxItems,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
}

// Schema returns a JSON Schema of scenario files, for editors. It knows keys,
// types and choices; Load checks more, such as names and references.
func Schema() []byte {
	root := schemaOf(reflect.TypeFor[Scenario]())
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", "proxygate scenario"
	root.Patterns = map[string]*schema{"^x-": {Description: "Ignored: a place to define YAML anchors."}}
	root.Properties["version"].Enum = []json.RawMessage{raw(Version)}
	root.Properties["nodes"].MinItems, root.Properties["nodes"].MaxItems = 1, maxNodes
	root.Properties["steps"].MinItems, root.Properties["steps"].MaxItems = 1, maxSteps
	data, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		panic(err)
	}
	return append(data, '\n')
}

func raw[T any](value T) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

func typed(names ...string) *schema {
	if len(names) == 1 {
		return &schema{Type: raw(names[0])}
	}
	return &schema{Type: raw(names)}
}

func enum(values []string) *schema {
	s := &schema{}
	for _, value := range values {
		s.Enum = append(s.Enum, raw(value))
	}
	return s
}

func schemaOf(t reflect.Type) *schema {
	switch {
	case choices[t] != nil:
		s := enum(choices[t])
		if t == severityType {
			s.Enum = append(s.Enum, raw(false)) // an unquoted off, to a YAML 1.1 editor
		}
		return s
	case t == durationType:
		s := typed("string", "number")
		s.Pattern = `^([0-9.]+|([0-9.]+ *(ns|us|µs|ms|s|m|h) *)+)$`
		return s
	case t == varsType:
		return typed("object")
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Struct:
		return structSchema(t)
	case reflect.Map:
		return mapSchema(t.Elem())
	case reflect.Slice:
		list := typed("array")
		list.Items = schemaOf(t.Elem())
		if t.Elem().Kind() == reflect.Struct {
			return list
		}
		return &schema{AnyOf: []*schema{list, list.Items}}
	case reflect.Bool:
		return &schema{AnyOf: []*schema{typed("boolean"), enum([]string{"yes", "no", "on", "off"})}}
	case reflect.String:
		// Text is kept as written, whatever else YAML could take it for.
		return typed("string", "number", "boolean")
	}
	return typed("integer")
}

func structSchema(t reflect.Type) *schema {
	s := typed("object")
	s.Properties, s.Additional = map[string]*schema{}, raw(false)
	for _, f := range fieldsOf(t) {
		property := schemaOf(t.FieldByIndex(f.index).Type)
		if t == reflect.TypeFor[Package]() && f.key == "format" {
			property = enum(packageFormats)
		}
		if t == reflect.TypeFor[Component]() && f.key == "client" {
			property = enum(clientNames())
		}
		property.Description = keyHelp[t.Name()+"."+f.key]
		s.Properties[f.key] = property
		if f.required {
			s.Required = append(s.Required, f.key)
		}
	}
	return s
}

func mapSchema(value reflect.Type) *schema {
	s := typed("object")
	if value != severityType {
		s.Additional = raw(schemaOf(value))
		return s
	}
	s.Properties, s.Additional = map[string]*schema{}, raw(false)
	for _, rule := range rulebook.All() {
		s.Properties[rule.Name] = schemaOf(value)
		s.Properties[rule.Name].Description = "Fires when " + rule.Summary + ". Default: " + rule.Default + "."
	}
	return s
}
