package rundir

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
	"github.com/proxygate/proxygate/harness/scenario"
)

// A purpose is what a string is used for. It decides whether a secret that is an ordinary word is masked in it.
// Most strings show their purpose themselves: see redact.Redactor.Value. A field whose values do not show it
// says so with the tag redact:"name" or redact:"text".
type purpose int

const (
	unknownPurpose purpose = iota
	// A name is compared or parsed by a rule, even if it has spaces in it, as the name of a task has.
	namePurpose
	// A text is only read by people, even if it is a single word.
	textPurpose
	// A secret is the value of a variable whose name marks it as one.
	secretPurpose
)

var purposeOfTag = map[string]purpose{"name": namePurpose, "text": textPurpose}

// scrubbed returns a deep copy with every string redacted, so that a field added later is covered too.
// It goes field by field, so that no secret can damage the value's structure.
func scrubbed[T any](s *Secrets, value T) T {
	walker{secrets: s, visit: s.mask}.walk(reflect.ValueOf(&value).Elem(), unknownPurpose)
	return value
}

func (s *Secrets) mask(text string, p purpose) string {
	switch {
	case p == secretPurpose && (redact.IsSecretValue(text) || literalInTemplate.MatchString(text)):
		return redact.Mask
	case p == namePurpose:
		return s.Name(text)
	case p == unknownPurpose:
		return s.Value(text)
	}
	return s.String(text)
}

// Flow returns a flow as a Writer would save it.
func (s *Secrets) Flow(flow evidence.Flow) evidence.Flow { return scrubbed(s, flow) }

func (s *Secrets) scenario(sc *scenario.Scenario) *scenario.Scenario {
	sc = scrubbed(s, sc)
	if sc.Proxy.Auth != nil {
		sc.Proxy.Auth.Password = redact.Mask
	}
	// URLs that differed only in a credential are now the same, which no valid scenario has.
	seen := map[string]bool{}
	sc.Internet.Files = slices.DeleteFunc(sc.Internet.Files, func(file scenario.File) bool {
		repeated := seen[file.URL]
		seen[file.URL] = true
		return repeated
	})
	return sc
}

// A walker replaces each string of a value with what visit returns.
type walker struct {
	secrets *Secrets
	visit   func(text string, p purpose) string
}

// walk changes v in place, after giving it its own copy of whatever it refers to.
func (w walker) walk(v reflect.Value, p purpose) {
	switch v.Kind() {
	case reflect.String:
		// The named string types are our own enumerations.
		if v.Len() > 0 && v.Type() == reflect.TypeFor[string]() {
			v.SetString(w.visit(v.String(), p))
		}
	case reflect.Struct:
		for _, f := range fieldsOf(v.Type()) {
			w.walk(v.Field(f.index), max(p, f.purpose))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(w.copyOf(v.Elem(), p).Addr())
		}
	case reflect.Interface:
		if v.IsNil() {
			return
		}
		inner := v.Elem()
		// YAML reads a password of digits as a number.
		if p == secretPurpose && (inner.CanInt() || inner.CanUint() || inner.CanFloat() || inner.Type() == reflect.TypeFor[json.Number]()) {
			inner = reflect.ValueOf(fmt.Sprint(inner))
		}
		v.Set(w.copyOf(inner, p))
	case reflect.Slice:
		if !v.IsNil() {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
			for i := range v.Len() {
				w.walk(v.Index(i), p)
			}
		}
	case reflect.Map:
		if !v.IsNil() {
			v.Set(w.copyOfMap(v, p))
		}
	}
}

func (w walker) copyOf(original reflect.Value, p purpose) reflect.Value {
	fresh := reflect.New(original.Type()).Elem()
	fresh.Set(original)
	w.walk(fresh, p)
	return fresh
}

func (w walker) copyOfMap(original reflect.Value, p purpose) reflect.Value {
	// Only variables and environments hold secrets. A map to anything else is ours, and may be keyed by a host's name.
	kind := original.Type().Elem().Kind()
	holdsVariables := kind == reflect.String || kind == reflect.Interface
	if holdsVariables && p == unknownPurpose {
		p = textPurpose
	}
	// Kubernetes writes a variable as {name: DB_PASSWORD, value: x}.
	var declaredName string
	for key, value := range original.Seq2() {
		if holdsVariables && fmt.Sprint(key) == "name" {
			declaredName = fmt.Sprint(value)
		}
	}
	fresh := reflect.MakeMapWithSize(original.Type(), original.Len())
	for key, value := range original.Seq2() {
		inner := p
		switch name := fmt.Sprint(key); {
		case holdsVariables && (w.secrets.isSecretName(name) || name == "value" && w.secrets.isSecretName(declaredName)):
			inner = secretPurpose
		case p == secretPurpose && redact.DescribesSecret(name):
			inner = textPurpose
		}
		fresh.SetMapIndex(w.copyOf(key, namePurpose), w.copyOf(value, inner))
	}
	return fresh
}

type field struct {
	index   int
	purpose purpose
}

// fields keeps the exported fields of each struct type, since a run can have millions of flows.
var fields sync.Map

func fieldsOf(t reflect.Type) []field {
	if known, ok := fields.Load(t); ok {
		return known.([]field)
	}
	var list []field
	for f := range t.Fields() {
		if f.IsExported() {
			list = append(list, field{index: f.Index[0], purpose: purposeOfTag[f.Tag.Get("redact")]})
		}
	}
	fields.Store(t, list)
	return list
}
