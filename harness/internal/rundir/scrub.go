package rundir

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
	"github.com/proxygate/proxygate/harness/scenario"
)

// wordLike matches the passwords that occur by chance in hosts, ports and
// paths, such as "proxy", "test" or "1". Masking them there would change the verdict.
var wordLike = regexp.MustCompile(`^([a-z]{1,10}|[\w.:/,-]{1,5})$`)

// prose lists the fields that no rule parses. The password is masked in them wherever it stands.
var prose = map[string]bool{
	"Cause": true, "Command": true, "Description": true, "Detail": true, "Env": true,
	"Gaps": true, "Notes": true, "Output": true, "Reason": true, "Rejected": true, "Run": true,
	"Text": true, "Vars": true,
}

// scrubber redacts values field by field, so that no password can damage their structure.
type scrubber struct {
	redactor *redact.Redactor
	// word is the password if it is wordLike.
	word string
}

func newScrubber(auth *scenario.Auth) *scrubber {
	if auth == nil {
		auth = &scenario.Auth{}
	}
	s := &scrubber{redactor: redact.New(auth.User, auth.Password)}
	if wordLike.MatchString(auth.Password) {
		s.word = auth.Password
	}
	return s
}

// text masks the password wherever it stands.
func (s *scrubber) text(text string) string { return s.redactor.String(text) }

// name is for the fields that rules match and parse. It masks a wordLike password only as a URL's password.
func (s *scrubber) name(name string) string {
	if s.word == "" {
		return s.text(name)
	}
	return redact.New("", "").String(strings.ReplaceAll(name, ":"+s.word+"@", ":"+redact.Mask+"@"))
}

// Scrubber gives a function that redacts flows as a Writer does.
func Scrubber(auth *scenario.Auth) func(evidence.Flow) evidence.Flow { return newScrubber(auth).flow }

// flow does by hand what scrubbed does by reflection, since there can be millions.
func (s *scrubber) flow(f evidence.Flow) evidence.Flow {
	for _, field := range []*string{&f.URL, &f.UserAgent, &f.Detail} {
		*field = s.text(*field)
	}
	for _, field := range []*string{
		&f.Target, &f.Step, &f.Node, &f.Exe, &f.Script, &f.Unit, &f.Pod, &f.Task, &f.Role, &f.Holder, &f.Address, &f.Method,
	} {
		*field = s.name(*field)
	}
	return f
}

func (s *scrubber) run(run evidence.Run) evidence.Run {
	run = scrubbed(s, run)
	for i := range run.Misses {
		run.Misses[i].URL = s.text(run.Misses[i].URL)
	}
	return run
}

func (s *scrubber) scenario(sc *scenario.Scenario) *scenario.Scenario {
	sc = scrubbed(s, sc)
	for _, pkg := range sc.Internet.Packages {
		for path, text := range pkg.Files {
			pkg.Files[path] = s.text(text)
		}
	}
	if sc.Proxy.Auth != nil {
		sc.Proxy.Auth.Password = redact.Mask
	}
	return sc
}

// scrubbed returns a deep copy with every string redacted, so that a field added later is covered too.
func scrubbed[T any](s *scrubber, value T) T {
	s.walk(reflect.ValueOf(&value).Elem(), s.name)
	return value
}

// walk redacts v in place, after giving it its own copy of whatever it refers to.
func (s *scrubber) walk(v reflect.Value, mask func(string) string) {
	clone := func(original reflect.Value) reflect.Value {
		fresh := reflect.New(original.Type()).Elem()
		fresh.Set(original)
		s.walk(fresh, mask)
		return fresh
	}
	switch v.Kind() {
	case reflect.String:
		// The named string types are our own enumerations.
		if v.Type() == reflect.TypeFor[string]() {
			v.SetString(mask(v.String()))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && prose[field.Name] {
				s.walk(value, s.text)
			} else if field.IsExported() {
				s.walk(value, mask)
			}
		}
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(clone(v.Elem()).Addr())
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(clone(v.Elem()))
		}
	case reflect.Slice:
		if !v.IsNil() {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
			for i := range v.Len() {
				s.walk(v.Index(i), mask)
			}
		}
	case reflect.Map:
		if !v.IsNil() {
			fresh := reflect.MakeMapWithSize(v.Type(), v.Len())
			for key, value := range v.Seq2() {
				fresh.SetMapIndex(key, clone(value))
			}
			v.Set(fresh)
		}
	}
}
