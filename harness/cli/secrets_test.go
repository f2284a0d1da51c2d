package cli

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// oddSecrets makes secrets of random words with odd characters around them. No output may hold any of the words.
type oddSecrets struct {
	random *rand.Rand
	words  map[string]string
}

func (o *oddSecrets) next(place string) string {
	odd := strings.Split(` |;|#|@|/|:|?|&|=|%|+|$|'|"|\|<|>|(|)|{|}|[|*|!|,|~|é|密|😀|`+"`", "|")
	var secret string
	for range 1 + o.random.IntN(3) {
		word := fmt.Sprintf("Zq%dk%dW", o.random.IntN(1000), o.random.IntN(1000))
		o.words[word] = place
		secret += word
		for range 1 + o.random.IntN(2) {
			secret += odd[o.random.IntN(len(odd))]
		}
	}
	return secret
}

// asPrinted is a secret as programs print it: whole, quoted, encoded, and cut into pieces.
func asPrinted(secret string) string {
	inJSON, _ := json.Marshal(secret)
	pieces := strings.FieldsFunc(secret, func(r rune) bool { return strings.ContainsRune(" ;#", r) })
	return fmt.Sprintf("%s\n%s %s %s\n%s: not found\n", secret, inJSON, url.QueryEscape(secret), shellQuote(secret), strings.Join(pieces, ": not found\n"))
}

func TestSecretsOfOddCharactersReachNoOutput(t *testing.T) {
	for seed := range uint64(25) {
		o := &oddSecrets{random: rand.New(rand.NewPCG(seed, 14)), words: map[string]string{}}
		password, become, deep, env, script := o.next("proxy"), o.next("vars"), o.next("nested vars"), o.next("env"), o.next("script")
		aliased, inFile, flag := o.next("alias"), o.next("a file"), o.next("-e")
		// The scenario does not know these two.
		link := "http://dl.example.test/a?v=1&private_token=" + url.QueryEscape(o.next("query"))
		exported := "export DB_PASSWORD=" + shellQuote(o.next("output"))

		project, out := t.TempDir(), t.TempDir()
		variables, _ := json.Marshal(map[string]string{"api_key": inFile})
		folder := filepath.Join(project, []string{"inventory", "host_vars", "roles/db/defaults"}[seed%3])
		noErrors(t, os.MkdirAll(folder, 0o755), os.WriteFile(filepath.Join(folder, "main.yml"), variables, 0o644))
		sc := &scenario.Scenario{
			Version: 1, Name: "it", Dir: project,
			Nodes: []scenario.Node{{Name: "n1", Vars: scenario.Vars{"ansible_become_password": become, "word": aliased}}},
			Proxy: scenario.Proxy{Auth: &scenario.Auth{User: "ci", Password: password}},
			Ansible: scenario.Ansible{GroupVars: "inventory", Env: map[string]string{"VAULT_TOKEN": env}, Vars: scenario.Vars{
				"registries": []any{map[string]any{"login": map[string]any{"apiToken": deep}}}, "db_password": "{{ word }}", "registry_password": flag,
			}},
			Steps: []scenario.Step{{Name: "deploy", Run: "CLIENT_SECRET=" + shellQuote(script) + " ./install"}, {Name: "more", Playbook: "site.yml"}},
		}
		printed := exported + "\nGET " + link + "\n"
		for _, secret := range []string{password, become, deep, env, script, aliased, inFile, flag} {
			printed += asPrinted(secret)
		}
		cutProxy := "http://ci:" + password[:strings.IndexAny(password+"#", " ;#")]
		actor := evidence.Actor{Exe: "/usr/bin/curl", Unit: "a.service", Task: "Log in with " + become}

		w, err := rundir.Create(filepath.Join(out, "it"), sc)
		noErrors(t, err)
		log, logPath, err := w.Log("deploy")
		noErrors(t, err)
		for chunk := range slices.Chunk([]byte(printed), 1+o.random.IntN(50)) {
			_, err := log.Write(chunk)
			noErrors(t, err)
		}
		noErrors(t, log.Close(), w.Journal("n1", "a.service", printed),
			w.Flow(evidence.Flow{Route: evidence.Direct, Step: "deploy", Node: "n1", Target: "dl.example.test:80", Actor: actor}),
			w.Flow(evidence.Flow{Route: evidence.Proxied, Step: "deploy", Node: "n1", Target: "dl.example.test:80", URL: link, UserAgent: env, Detail: printed}),
			w.Flow(evidence.Flow{Route: evidence.Proxied, Step: "deploy", Node: "n1", Target: "dl.example.test:80", URL: "http://dl.example.test/" + url.PathEscape(deep)}),
			w.Snapshot(evidence.Snapshot{Step: "deploy", Node: "n1", Holders: []evidence.Holder{{Kind: evidence.EnvFile, Settings: []evidence.Setting{{
				Name: "http_proxy", Meaning: evidence.HTTPProxy, Value: cutProxy,
				Place: evidence.Place{File: "/etc/environment", Line: 1, Text: "http_proxy=http://ci:" + password + "@proxy.lab.test:3128"},
			}}}}}),
			w.Save(evidence.Run{
				Complete: true, Command: "proxygate kubespray -e " + shellQuote("registry_password="+flag) + " .",
				Nodes: []evidence.Node{{Name: "n1"}}, Misses: []evidence.Miss{{Step: "deploy", Node: "n1", URL: link, Actor: actor}},
				Steps: []evidence.Step{{Name: "deploy", Log: logPath, Outcome: evidence.Failed, Failures: []evidence.Failure{{Node: "n1", Output: printed}}}},
			}), w.Close())

		outputs := map[string]string{
			"check":    expectExit(t, exitFindings, []string{"check", "--out", out, out}, "bypass", "private_token=REDACTED"),
			"flows":    expectExit(t, exitPass, []string{"flows", out}),
			"baseline": expectExit(t, exitPass, []string{"baseline", out}),
		}
		noErrors(t, filepath.WalkDir(out, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				outputs[entry.Name()] = savedText(t, path)
			}
			return err
		}))
		for name, text := range outputs {
			for word, place := range o.words {
				if at := strings.Index(text, word); at >= 0 {
					t.Errorf("seed %d: %s has the secret of %s: %q", seed, name, place, text[max(0, at-60):min(len(text), at+60)])
				}
			}
		}
	}
}

func TestASecretInBase64ReachesNoLog(t *testing.T) {
	const secret = "Zq7kWX v9#"
	dir := t.TempDir()
	w, err := rundir.Create(dir, &scenario.Scenario{Ansible: scenario.Ansible{Vars: scenario.Vars{"registry_password": secret, "pin_secret": 20261229}}})
	noErrors(t, err)
	log, path, err := w.Log("deploy")
	noErrors(t, err)
	encoded := base64.StdEncoding.EncodeToString([]byte("ci:" + secret))
	_, err = io.WriteString(log, `{"auth": "`+encoded+`"} 20261229`)
	noErrors(t, err, log.Close(), w.Close())
	if text := savedText(t, dir, path) + savedText(t, dir, rundir.ScenarioFile); strings.Contains(text, encoded[4:12]) || strings.Contains(text, "20261229") {
		t.Errorf("got %s", text)
	}
}

func TestAnOrdinarySecretChangesNoVerdict(t *testing.T) {
	ordinary := []string{
		"true", "1", "test", "proxy", "http", "3128", "n1", "curl", "agent", "deploy", "cluster", "localhost", "no_proxy", "HTTPS_PROXY",
		"dl.example.test", "corp.test", "proxy.lab.test", "10.77.0.11", "agent.service", "control-plane", "/usr/bin/curl", "/etc/kubernetes",
		"http://proxy.lab.test:3128", "proxy test",
	}
	for _, dir := range []string{goodRun, badRun} {
		want := judgedWith(t, dir, func(sc *scenario.Scenario) { sc.Proxy.Auth = &scenario.Auth{User: "ci", Password: "Zq7kWX#9"} })
		for _, value := range ordinary {
			got := judgedWith(t, dir, func(sc *scenario.Scenario) {
				sc.Ansible.Vars = scenario.Vars{"db_password": value}
				sc.Proxy.Auth = &scenario.Auth{User: "ci", Password: value}
			})
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s, with the secret %q:\n%s", dir, value, diff)
			}
		}
	}
}

// judgedWith saves a run's evidence again under an edited scenario, and returns the verdict and what a baseline knows of each finding.
func judgedWith(t *testing.T, from string, edit func(*scenario.Scenario)) []string {
	t.Helper()
	saved, err := rundir.Open(from)
	noErrors(t, err)
	edit(saved.Scenario)
	dir := t.TempDir()
	w, err := rundir.Create(dir, saved.Scenario)
	noErrors(t, err)
	for flow, err := range saved.Flows() {
		noErrors(t, err, w.Flow(flow))
	}
	for snapshot, err := range saved.Snapshots() {
		noErrors(t, err, w.Snapshot(snapshot))
	}
	noErrors(t, w.Save(saved.Run), w.Close())
	saved, err = rundir.Open(dir)
	noErrors(t, err)
	judged := gate.Policy{}.Judge(saved)
	summary := []string{string(judged.Verdict)}
	for _, f := range judged.Findings {
		summary = append(summary, fmt.Sprintln(f.Rule, f.Severity, f.Step, f.Node, f.Component, f.Exe, f.Unit, f.Task, f.Target, f.File, f.Cause))
	}
	return summary
}

func noErrors(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestNewReportsOfAnOldRunRepeatNoCredential(t *testing.T) {
	dir := editedRun(t, badRun, rundir.Snapshots.Name, `"text":"`, `"text":"DB_PASSWORD=Zq7line `)
	dir = editedRun(t, dir, rundir.Flows.Name, `"route":`, `"url":"http://a.test/?api_key=Zq7query","route":`)
	out := t.TempDir()
	shown := expectExit(t, exitFindings, []string{"check", "--out", out, dir}, "DB_PASSWORD=REDACTED")
	for _, name := range []string{rundir.ReportFile, rundir.HTMLFile, rundir.HARFile} {
		shown += savedText(t, out, "cluster", name)
	}
	if strings.Contains(shown, "Zq7") || !strings.Contains(shown, "api_key=REDACTED") {
		t.Errorf("got %s", shown)
	}
}

func TestAuditMasksATokenAsAProxysUser(t *testing.T) {
	for proxy, want := range map[string]string{
		"http://SEKR1a2b3c4d5e6f7a8b9c0d1e2f3:@prx.corp:3128":              "http://REDACTED:@prx.corp:3128",
		"https://glpat-SEKRa1b2c3d4e5f6g7h8i9j0.01.0w1a2b3c4@git.example":  "https://REDACTED@git.example",
		"http://SEKR1a2b3c4d5e6f7a8b9c0d1e2f3:x-oauth-basic@prx.corp:3128": "http://REDACTED:REDACTED@prx.corp:3128",
		"http://SEKR1a2b3c4d5e6f7a8b9c0d1e2f3:ab#cd@prx.corp:3128":         "http://REDACTED:REDACTED",
		"http://svc-deploy-production-01:SEKR@prx.corp:3128":               "http://svc-deploy-production-01:REDACTED@prx.corp:3128",
	} {
		root := t.TempDir()
		noErrors(t, os.Mkdir(filepath.Join(root, "etc"), 0o755), os.WriteFile(filepath.Join(root, "etc", "environment"), []byte("https_proxy="+proxy+"\n"), 0o644))
		for _, args := range [][]string{{"audit", "--root", root}, {"audit", "--root", root, "--json"}} {
			var printed strings.Builder
			Run(args, nil, &printed, &printed)
			if out := printed.String(); strings.Contains(out, "SEKR") || !strings.Contains(out, want) {
				t.Errorf("%s, %v: want %s and no secret in\n%s", proxy, args, want, out)
			}
		}
	}
}
