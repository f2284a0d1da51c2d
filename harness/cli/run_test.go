package cli

import (
	"os"
	"strings"
	"testing"
)

// With no engine to be had, only what is checked before any container can give exit status 2.
func TestRunRefusesBadUseBeforeAnyLab(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("DOCKER_HOST", "unix:///no/engine.sock")
	const good = "{version: 1, name: same, nodes: [{name: n}], steps: [{name: s, run: 'true'}]}"
	for name, text := range map[string]string{
		"a.yaml": good, "b.yaml": good, "bad.yaml": strings.Replace(good, "steps", "stesp", 1),
		"own.yaml": strings.Replace(good, "{name: n}", "{name: n, image: 'example.test/own', packages: [jq]}", 1),
	} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for args, want := range map[string]string{
		"":                         "usage",
		"a.yaml bad.yaml":          "bad.yaml:1:",
		"a.yaml b.yaml":            `both named "same"`,
		"own.yaml":                 "packages",
		"a.yaml --shard 0/2":       "want I/N",
		"a.yaml --shard 1/2/3":     "want I/N",
		"a.yaml --shard 2/2":       "would run nothing",
		"a.yaml --jobs 0":          "1 or more",
		"a.yaml --only bypas":      `no rule "bypas"`,
		"a.yaml --pause-after t":   `no step "t"`,
		"a.yaml --record":          "no mirror to record into",
		"a.yaml --mirror nonesuch": "nonesuch",
	} {
		var out strings.Builder
		if status := Run(append([]string{"run"}, strings.Fields(args)...), nil, &out, &out); status != exitUsage || !strings.Contains(out.String(), want) {
			t.Errorf("run %s: status %d and %q, want %d and %q", args, status, &out, exitUsage, want)
		}
	}
	if _, err := os.Stat("proxygate-out"); err == nil {
		t.Error("an output folder was made")
	}
}

func TestCommandLineReproduces(t *testing.T) {
	cmd := runCommand()
	if err := cmd.ParseFlags(strings.Fields("--out x -j 2 --only bypass,proxy-leak --record --mirror it's")); err != nil {
		t.Fatal(err)
	}
	const want = `run --mirror "it's" --only bypass --only proxy-leak --record 'a b.yaml'`
	if got := commandLine(cmd, "a b.yaml"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
