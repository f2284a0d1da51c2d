package scenario

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

func readDoc(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestCommittedSchemaIsCurrent(t *testing.T) {
	if readDoc(t, "scenario.schema.json") != string(Schema()) {
		t.Error("run: go run ./cmd/proxygate schema > docs/scenario.schema.json")
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	manual := readDoc(t, "scenario.md")
	seen := map[string]bool{}
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct {
			return
		}
		for _, f := range fieldsOf(typ) {
			name := typ.Name() + "." + f.key
			seen[name] = true
			if keyHelp[name] == "" {
				t.Errorf("keyHelp lacks %s", name)
			}
			if !regexp.MustCompile("(?m)^\\| [^|]*[`.]" + f.key + "[`.[]").MatchString(manual) {
				t.Errorf("docs/scenario.md has no table row for %s", name)
			}
			visit(typ.FieldByIndex(f.index).Type)
		}
	}
	visit(reflect.TypeFor[Scenario]())
	for name := range keyHelp {
		if !seen[name] {
			t.Errorf("keyHelp has %s, which is no key", name)
		}
	}
}

func TestTheManualsScenariosParse(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```yaml\n(version: .*?)```").FindAllStringSubmatch(readDoc(t, "scenario.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("docs/scenario.md has no scenario")
	}
	for _, block := range blocks {
		mustParse(t, block[1])
	}
}

func TestSchemaAgreesWithParse(t *testing.T) {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("scenario.json", doc); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("scenario.json")
	check := func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		value, _ = jsonschema.UnmarshalJSON(bytes.NewReader(raw(value)))
		return compiled.Validate(value)
	}
	if err := check(example(t)); err != nil {
		t.Error(err)
	}
	for _, c := range faultCases {
		if err := check(fmt.Sprintf(c.text, c.fixed)); err != nil {
			t.Errorf("the schema refuses a good file: %v\n%s", err, fmt.Sprintf(c.text, c.fixed))
		}
		misspelt := strings.Contains(c.want, "did you mean") && !strings.Contains(c.want, "unknown node")
		if text := fmt.Sprintf(c.text, c.broken); misspelt && check(text) == nil {
			t.Errorf("the schema accepts a misspelling:\n%s", text)
		}
	}
}
