package rundir

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/proxygate/proxygate/harness/internal/text/redact"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Secrets is a redactor that knows the secrets of a scenario. It is safe for concurrent use.
type Secrets struct {
	redact.Redactor
	// aliases holds the variables that a secret one takes its value from, as in password: "{{ word }}".
	aliases sync.Map
}

// SecretsOf finds a scenario's secrets: the proxy's password, the values whose names mark them as secret, and the
// credentials in its scripts and URLs. It also reads the playbooks, and the variable files that Ansible loads beside them.
func SecretsOf(sc *scenario.Scenario) *Secrets {
	s := &Secrets{}
	s.add(sc)
	return s
}

func (s *Secrets) isSecretName(name string) bool {
	_, isAlias := s.aliases.Load(name)
	return isAlias || redact.IsSecretName(name)
}

var (
	aliasInTemplate   = regexp.MustCompile(`^\{\{\s*(\w+)\s*(\|[^{}]*)?\}\}$`)
	literalInTemplate = regexp.MustCompile(`(?:\{\{|\bdefault\()\s*(?:'([^']+)'|"([^"]+)")`)
)

func (s *Secrets) add(sc *scenario.Scenario) {
	s.Public(s.publicNames(*sc)...)
	if auth := sc.Proxy.Auth; auth != nil {
		s.AddPassword(auth.User, auth.Password)
	}
	for _, step := range sc.Steps {
		s.AddFromScript(step.Run)
	}
	s.addValues(sc, variableFiles(sc))
}

// AddFile adds the secrets of a project's file, before some of its lines are shown. A line alone
// may not show that it holds a secret, as when the variable's name is on a line above it.
func (s *Secrets) AddFile(path string) { s.addValues(decodeYAML(path)) }

func (s *Secrets) addValues(all ...any) {
	// An alias may be defined before the variable that makes it secret.
	for again := true; again; {
		again = false
		walker{secrets: s, visit: func(text string, p purpose) string {
			s.AddFrom(text)
			if p != secretPurpose {
				return text
			}
			s.AddSecret(text)
			for _, literal := range literalInTemplate.FindAllStringSubmatch(text, -1) {
				s.AddSecret(literal[1] + literal[2])
			}
			// A loop's item is another value in each task.
			if alias := aliasInTemplate.FindStringSubmatch(text); alias != nil && alias[1] != "item" {
				_, known := s.aliases.LoadOrStore(alias[1], true)
				again = again || !known
			}
			return text
		}}.copyOf(reflect.ValueOf(all), unknownPurpose)
	}
}

// publicNames lists the names and globs of a scenario. Masking one could change a verdict, or make the saved scenario invalid.
func (s *Secrets) publicNames(sc scenario.Scenario) (names []string) {
	sc.Proxy.Auth, sc.Description, sc.Notes, sc.Dir = nil, "", nil, ""
	walker{secrets: s, visit: func(text string, p purpose) string {
		if p <= namePurpose && !strings.Contains(text, "://") {
			names = append(names, text)
		}
		return text
	}}.copyOf(reflect.ValueOf(sc), unknownPurpose)
	return names
}

// maxVariableFile is far above any file of variables that a person wrote.
const maxVariableFile = 1 << 20

// variableFiles decodes the YAML files that give Ansible variables. One that cannot be read is Ansible's to report.
func variableFiles(sc *scenario.Scenario) (decoded []any) {
	roots := map[string]bool{}
	local := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(sc.Dir, path)
	}
	if sc.Ansible.GroupVars != "" {
		roots[local(sc.Ansible.GroupVars)+"/"] = true
	}
	for _, step := range sc.Steps {
		if step.Playbook == "" {
			continue
		}
		playbook := local(step.Playbook)
		roots[playbook] = true
		for _, pattern := range []string{"group_vars", "host_vars", "vars", "roles/*/defaults", "roles/*/vars"} {
			dirs, _ := fs.Glob(os.DirFS(filepath.Dir(playbook)), pattern)
			for _, dir := range dirs {
				// The slash makes WalkDir follow a symbolic link.
				roots[filepath.Join(filepath.Dir(playbook), dir)+"/"] = true
			}
		}
	}
	for root := range roots {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			decoded = append(decoded, decodeYAML(path)...)
			return nil
		})
	}
	return decoded
}

// decodeYAML returns the documents of a file, up to the first that cannot be decoded.
func decodeYAML(path string) (documents []any) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxVariableFile {
		return nil
	}
	data, _ := os.ReadFile(path)
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document any
		if decoder.Decode(&document) != nil {
			return documents
		}
		documents = append(documents, document)
	}
}
