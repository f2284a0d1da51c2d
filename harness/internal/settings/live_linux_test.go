package settings

import (
	"bufio"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/process"
	"github.com/proxygate/proxygate/harness/internal/settings/program"
	"github.com/proxygate/proxygate/harness/internal/settings/shell"
	"github.com/proxygate/proxygate/harness/internal/settings/tree"
)

func installed(t *testing.T, name string) string {
	t.Helper()
	found, err := exec.LookPath(name)
	must(t, err)
	found, err = filepath.EvalSymlinks(found)
	must(t, err)
	return found
}

// startScript returns once the script runs. It ends with the test.
func startScript(t *testing.T, script string, environ ...string) int {
	t.Helper()
	cmd := exec.Command("bash", "-e", script)
	cmd.Env = environ
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { stdin.Close(); _ = cmd.Wait() })
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return cmd.Process.Pid
}

func TestProcesses(t *testing.T) {
	script := files{"wait.sh": "echo ready; read -r _\n"}.write(t) + "/wait.sh"
	ours := []int{
		startScript(t, script, "http_proxy=a", "no_proxy=n"), startScript(t, script, "no_proxy=n", "http_proxy=a"),
		startScript(t, script, "http_proxy=b"), startScript(t, script, "http_proxy="),
	}
	r := &reader{Options: Options{Skip: func(pid int) bool { return !slices.Contains(ours, pid) }}}
	r.holdProcesses(r.scanProcesses())
	var got []string
	for _, holder := range r.snapshot.Holders {
		got = append(got, holder.Settings[slices.IndexFunc(holder.Settings, func(s evidence.Setting) bool { return s.Name == "http_proxy" })].Value)
		if holder.Kind != evidence.Running || holder.Exe != installed(t, "bash") || holder.Script != script {
			t.Errorf("got %+v", holder)
		}
	}
	if slices.Sort(got); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("the holders have %q, want the twins folded and the empty one left out", got)
	}
	if _, err := Describe(1 << 30); err == nil {
		t.Error("a process that does not exist was described")
	}
}

func TestClientOf(t *testing.T) {
	dir := files{"plain": "#!/usr/bin/python3\nimport urllib.request\n", "pip3": "#!/usr/bin/python3\n", "text": "curl"}.write(t)
	for name, want := range map[string][]string{
		process.Path(os.Getpid(), "exe"): {"go"},
		installed(t, "curl"):             {"curl", "curl-8.14"},
		installed(t, "git"):              {"git", "git-2.47"},
		installed(t, "bash"):             {""},
		dir + "/plain":                   {"urllib"},
		dir + "/pip3":                    {"requests"},
		dir + "/text":                    {""},
		dir + "/absent":                  {""},
	} {
		// A libcurl before 7.86 has no model.
		if got := ClientOf(name); !slices.Contains(want, got) && (got != "" || len(want) == 1 || program.Curl(tree.New("/")) != "") {
			t.Errorf("%s: got %q, want one of %q", name, got, want)
		}
	}
}

func TestLoginShell(t *testing.T) {
	dir := files{
		"profile": "echo noise; echo noise >&2\nset -eu\n. \"$HOME/more\" 2>/dev/null\nftp_proxy=private\nexport NO_PROXY=gone; unset NO_PROXY\n",
		"more":    "export no_proxy=first\nif false; then export no_proxy=never; fi\nno_proxy=$(echo 'a, b'),$http_proxy\necho no_proxy=said\n",
		"exits":   "exit 0\n",
		"hangs":   "while :; do :; done\n",
	}.write(t)
	bash, start := installed(t, "bash"), map[string]string{"HOME": dir, "http_proxy": "pam"}
	environ, places, err := traceLogin(t.Context(), bash, start, dir+"/profile", dir+"/absent")
	must(t, err)
	got := map[string]string{}
	for _, setting := range FromEnviron(environ) {
		got[setting.Name] = setting.Value
	}
	if want := map[string]string{"http_proxy": "pam", "no_proxy": "a, b,pam"}; !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if want := (evidence.Place{File: dir + "/more", Line: 3}); places["no_proxy"] != want {
		t.Errorf("got %v, want %v", places, want)
	}

	if _, _, err := traceLogin(t.Context(), bash, start, dir+"/exits"); err == nil || !strings.Contains(err.Error(), "exited") {
		t.Errorf("a profile that exits gave %v", err)
	}
	defer func(before time.Duration) { loginTimeout = before }(loginTimeout)
	loginTimeout = 50 * time.Millisecond
	if _, _, err := traceLogin(t.Context(), bash, start, dir+"/hangs"); err == nil || !strings.Contains(err.Error(), "did not finish") {
		t.Errorf("a profile that hangs gave %v", err)
	}
}

func TestRejectedInProfiles(t *testing.T) {
	for script, want := range map[string]int{
		"export http_proxy = http://p":                             1,
		"export no_proxy=a, .b":                                    1,
		"export no_proxy='a, .b'":                                  0,
		"export http_proxy = http://p\nexport http_proxy=http://p": 0,
		"export http_proxy=http://p\nif":                           0,
	} {
		r := &reader{files: map[string]*file{}, tree: tree.New(files{"etc/profile": script}.write(t))}
		got := r.rejectedInProfiles(nil, func(sh *shell.Shell) { sh.SourceOnce("/etc/profile") })
		if len(got) != want || r.snapshot.Unread != nil {
			t.Errorf("%q: got %v and unread %v, want %d rejected", script, got, r.snapshot.Unread, want)
		}
	}
}

func TestWrappers(t *testing.T) {
	r := &reader{files: map[string]*file{}, tree: tree.New(files{
		"opt/plain": "#!/bin/sh\necho \"$HTTP_PROXY\"\nexec /opt/daemon\n", "opt/sourcing": "#!/bin/sh\n. /etc/vars\nexec /opt/daemon\n", "etc/vars": "export HTTP_PROXY=p\n",
	}.write(t))}
	for command, want := range map[string]bool{
		"/opt/daemon": false, "/opt/plain": false, "/opt/sourcing": true,
		"/bin/sh|-c|exec /opt/daemon": false, "/bin/sh|-ec|no_proxy=a exec /opt/daemon": true,
		"/bin/sh|-c|exec env -u no_proxy /opt/daemon": true, "/bin/bash|-lc|/opt/daemon": true,
	} {
		if _, got := r.changedByLauncher(&unit{command: strings.Split(command, "|")}); got != want {
			t.Errorf("%s: got %v", command, got)
		}
	}
}

func TestUnwrapped(t *testing.T) {
	r := &reader{files: map[string]*file{}, tree: tree.New(files{"opt/script": "#!/bin/sh\n", "opt/link": "-> daemon", "opt/daemon": "x", "opt/plain": "#!/bin/sh\ncd /\nexec /opt/daemon -v\n"}.write(t))}
	daemon, sh := evidence.Actor{Exe: "/opt/daemon"}, evidence.Actor{Exe: "/bin/sh"}
	for _, row := range []struct {
		command string
		main    evidence.Actor
		want    bool
	}{
		{"/opt/daemon|-v", daemon, true}, {"/opt/link", daemon, true}, {"/usr/bin/env|A=b|/opt/daemon", daemon, true},
		{"/opt/script", evidence.Actor{Exe: "/bin/sh", Script: "/opt/script"}, true}, {"/bin/sh|-c|while :; do :; done", sh, true},
		{"/opt/plain", daemon, true}, {"/bin/sh|-c|exec /opt/daemon", daemon, true}, {"/bin/sh|-c|eval $(vars); exec /opt/daemon", daemon, false},
		{"/bin/sh|-c|exec env $(vars) /opt/daemon", daemon, false}, {"/bin/sh|-c|exec envdir /d /opt/daemon", daemon, false},
		{"/opt/script", daemon, false}, {"/opt/script", evidence.Actor{Exe: "/bin/sh", Script: "/opt/other"}, false},
		{"/bin/sh|-c|. /etc/vars; exec sh -c loop", sh, false}, {"/usr/bin/envdir|/etc/vars|/opt/daemon", daemon, false},
	} {
		if got := r.unwrapped(&unit{command: strings.Split(row.command, "|")}, row.main); got != row.want {
			t.Errorf("%s as %+v: got %v", row.command, row.main, got)
		}
	}
}

func TestDeniedProcesses(t *testing.T) {
	denied := []evidence.Actor{{PID: 1 << 30, Unit: "guard.service"}}
	for _, row := range []struct {
		total int
		root  bool
		file  string
	}{{9, true, process.Path(1<<30, "environ")}, {9, false, "/proc"}, {1, true, "/proc"}} {
		r := &reader{}
		r.reportDenied(denied, row.total, row.root)
		if got := r.snapshot.Unread; len(got) != 1 || got[0].File != row.file || (got[0].Unit != "") != (row.file != "/proc") {
			t.Errorf("%+v: got %+v", row, got)
		}
	}
}

// BenchmarkReadLive reads the machine that it runs on.
func BenchmarkReadLive(b *testing.B) {
	for b.Loop() {
		read(b, Options{Live: true, User: "ci", Password: "p@ss"})
	}
}

func BenchmarkDescribe(b *testing.B) {
	for b.Loop() {
		_, err := Describe(os.Getpid())
		must(b, err)
	}
}
