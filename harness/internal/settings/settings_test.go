package settings

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

// files maps a path to its content. Content that begins with "-> " makes a link.
type files map[string]string

func (f files) write(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range f {
		full := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(full), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			must(t, os.Symlink(target, full))
			continue
		}
		must(t, os.WriteFile(full, []byte(content), 0o644))
	}
	// The modes must not depend on the umask.
	must(t, filepath.WalkDir(root, func(name string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return os.Chmod(name, 0o755)
		} else if err == nil && entry.Type().IsRegular() {
			return os.Chmod(name, 0o644)
		}
		return err
	}))
	return root
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, options Options) evidence.Snapshot {
	t.Helper()
	snapshot, err := Read(t.Context(), options)
	must(t, err)
	return snapshot
}

// summary has a line for each setting: its holder, NAME=value, the file's base name and the line.
func summary(snapshot evidence.Snapshot) []string {
	var lines []string
	for _, h := range snapshot.Holders {
		who := strings.Join(slices.DeleteFunc([]string{string(h.Kind), h.Unit, h.Name, h.Exe}, func(s string) bool { return s == "" }), " ")
		for _, s := range h.Settings {
			line := fmt.Sprintf("%s: %s=%s %s:%d", who, s.Name, s.Value, filepath.Base(s.File), s.Line)
			for _, note := range []struct {
				applies bool
				text    string
			}{{s.Overridden, "overridden"}, {s.Rejected != "", "rejected"}, {s.RunTime, "at run time"}, {s.Scope != "", "for " + s.Scope}} {
				if note.applies {
					line += " " + note.text
				}
			}
			lines = append(lines, line)
		}
	}
	for _, idle := range snapshot.Idle {
		for _, service := range idle.Services {
			for _, s := range idle.Settings {
				lines = append(lines, fmt.Sprintf("idle %s: %s=%s %s:%d", service.Unit, s.Name, s.Value, filepath.Base(s.File), s.Line))
			}
		}
	}
	for _, s := range snapshot.Mentions {
		lines = append(lines, fmt.Sprintf("mention: %s=%s %s:%d", s.Name, s.Value, filepath.Base(s.File), s.Line))
	}
	for _, u := range snapshot.Unread {
		lines = append(lines, fmt.Sprintf("unread %s:%d", u.File, u.Line))
	}
	return lines
}

type treeCase struct {
	name  string
	files files
	want  []string
}

func checkTrees(t *testing.T, options Options, cases []treeCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			options.Root = c.files.write(t)
			snapshot := read(t, options)
			if got := summary(snapshot); !slices.Equal(got, c.want) {
				t.Errorf("got\n\t%q\nwant\n\t%q\nunread: %v", got, c.want, snapshot.Unread)
			}
		})
	}
}

func TestNoSnapshot(t *testing.T) {
	if _, err := Read(t.Context(), Options{Root: filepath.Join(t.TempDir(), "absent")}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing root gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, Options{Root: t.TempDir()}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read gave %v", err)
	}
}

func TestLinksStayInsideTheRoot(t *testing.T) {
	outside := files{"wgetrc": "http_proxy = http://outside\n"}.write(t) + "/wgetrc"
	inside := []string{"config wget: http_proxy=http://inside wgetrc:1"}
	checkTrees(t, Options{}, []treeCase{
		{"absolute", files{"etc/wgetrc": "-> /srv/rc", "srv/rc": "http_proxy = http://inside\n"}, inside},
		{"too many dots", files{"etc/wgetrc": "-> ../../../../../../srv/rc", "srv/rc": "http_proxy = http://inside\n"}, inside},
		{"a folder", files{"etc": "-> /srv/etc", "srv/etc/wgetrc": "http_proxy = http://inside\n"}, inside},
		{"to the host", files{"etc/wgetrc": "-> " + outside}, nil},
		{"to the host, relative", files{"etc/wgetrc": "-> " + strings.Repeat("../", 20) + outside}, nil},
		{"a loop", files{"etc/wgetrc": "-> wgetrc"}, []string{"unread /etc/wgetrc:0"}},
	})
}

func TestOddFilesAreReportedWithTheirCause(t *testing.T) {
	root := files{"etc/environment": "\x7fELF\x00\x00", "etc/gitconfig": "\xff\xfe[\x00", "etc/pip.conf/x": "", "etc/apt/apt.conf": ""}.write(t)
	must(t, syscall.Mkfifo(root+"/etc/wgetrc", 0o644))
	must(t, os.Truncate(root+"/etc/apt/apt.conf", 1<<33))
	want := map[string]string{
		"/etc/environment": "binary", "/etc/gitconfig": "UTF-16", "/etc/pip.conf": "not a regular file",
		"/etc/wgetrc": "not a regular file", "/etc/apt/apt.conf": "limit",
	}
	unread := read(t, Options{Root: root}).Unread
	for _, u := range unread {
		if cause, ok := want[u.File]; !ok || !strings.Contains(u.Cause, cause) {
			t.Errorf("%s: %q, want %q", u.File, u.Cause, cause)
		}
	}
	if len(unread) != len(want) {
		t.Errorf("unread: %v", unread)
	}
}

func TestFromEnviron(t *testing.T) {
	if got := FromEnviron([]string{"PATH=/bin", "http_proxy=", "NO_PROXY=", "GOPROXY=off", "USE_HTTP_PROXY=true", "KUBE_PROXY=a:1"}); got != nil {
		t.Errorf("empty variables gave %v", got)
	}
	got := FromEnviron([]string{"http_proxy=", "Https_Proxy=http://u:p@s#s%@h", "no_proxy=a", "no_proxy=b", "ALL_PROXY=http://u:p%40:!@h", "CONTAINERD_NO_PROXY=c"})
	want := []evidence.Setting{
		{Name: "http_proxy", Meaning: evidence.HTTPProxy},
		{Name: "Https_Proxy", Meaning: evidence.HTTPSProxy, Value: "http://u:REDACTED@h", Unescaped: "@#%"},
		{Name: "no_proxy", Meaning: evidence.NoProxy, Value: "a"},
		{Name: "no_proxy", Meaning: evidence.NoProxy, Value: "b", Overridden: true},
		{Name: "ALL_PROXY", Meaning: evidence.AllProxy, Value: "http://u:REDACTED@h"},
		{Name: "CONTAINERD_NO_PROXY", Meaning: evidence.NoProxy, Value: "c", Prefix: "CONTAINERD_"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestExposed(t *testing.T) {
	root := files{
		"etc/apt/apt.conf":                "\nAcquire::http::Proxy \"http://ci:p%40ss@gw:3128\";\n",
		"etc/app/deep/credentials":        "a\nb\npassword: p@ss\n",
		"etc/app/header":                  "Authorization: Basic Y2k6cEBzcw==\n",
		"etc/private.env":                 "http_proxy=http://ci:p%40ss@gw:3128\n",
		"etc/closed/proxy.env":            "http_proxy=http://ci:p%40ss@gw:3128\n",
		"etc/example.conf":                "# proxy = http://user:secret@gw:3128\nproxy = http://user:${PASS}@gw\ndb = postgres://u:x@db\nkeep it secret\n",
		"etc/other.conf":                  "proxy_password=secret\n",
		"etc/kubernetes/manifests/a.yaml": "spec:\n  containers:\n  - env:\n    - name: HTTP_PROXY\n      value: http://ci:other@gw\n",
		"home/ann/.wgetrc":                "http_proxy = http://ci:p@ss@gw:3128\n",
	}.write(t)
	must(t, os.Chmod(root+"/etc/private.env", 0o640))
	must(t, os.Chmod(root+"/etc/closed", 0o754))
	must(t, os.Chmod(root, 0o700))
	for password, want := range map[string]string{
		"p@ss":   "/etc/app/deep/credentials:3 /etc/app/header:1 /etc/apt/apt.conf:2 /home/ann/.wgetrc:1",
		"secret": "/etc/other.conf:1",
		"absent": "",
		"":       "/etc/apt/apt.conf:2 /etc/kubernetes/manifests/a.yaml:4 /etc/other.conf:1 /home/ann/.wgetrc:1",
	} {
		var got []string
		for _, place := range read(t, Options{Root: root, User: "ci", Password: password}).Exposed {
			got = append(got, fmt.Sprintf("%s:%d%s", place.File, place.Line, place.Text))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("password %q: got %v, want %s", password, got, want)
		}
	}
}

// FuzzRead gives the same text to every reader.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"[Service]\nEnvironment=\"HTTP_PROXY=http://u:p%40@h\"\nEnvironmentFile=-/etc/*\nExecStart=@/bin/env -u a http_proxy=b sh -c x\n",
		"export http_proxy=$(x) no_proxy=${no_proxy:-a}; . /etc/profile",
		"#include /etc/apt/apt.conf;\nAcquire { http::Proxy \"x\"; }",
		"[http]\nproxy=a\n[include]\npath=gitconfig",
		`{"proxies": {"http-proxy": [1]}, "spec": {"containers": [{"env": [{"name": "no_proxy", "value": {}}]}]}}`,
	} {
		f.Add(seed)
	}
	names := files{}
	for _, name := range strings.Fields(`etc/systemd/system/a-b@c.service etc/systemd/system.conf etc/environment etc/security/pam_env.conf etc/profile
		etc/default/a etc/apt/apt.conf etc/dnf/dnf.conf etc/rhsm/rhsm.conf etc/docker/daemon.json etc/gitconfig etc/wgetrc etc/pip.conf etc/passwd
		root/.curlrc root/.docker/config.json etc/kubernetes/manifests/a.yaml opt/a opt/a.yaml opt/a.toml`) {
		names[name] = "-> /input"
	}
	root := names.write(f)
	f.Fuzz(func(t *testing.T, text string) {
		must(t, os.WriteFile(root+"/input", []byte(text), 0o644))
		snapshot := read(t, Options{Root: root, Watch: []string{"/opt"}, Proxies: []string{"h"}})
		for _, holder := range snapshot.Holders {
			if !hasValue(holder.Settings) {
				t.Errorf("a holder has no setting: %+v", holder)
			}
		}
	})
}

// BenchmarkRead reads a tree the size of a busy control plane node's.
func BenchmarkRead(b *testing.B) {
	node := files{
		"etc/systemd/system/containerd.service.d/http-proxy.conf": "[Service]\nEnvironment=HTTP_PROXY=http://gw:3128 NO_PROXY=" + strings.Repeat("node.example.test,", 1000),
		"etc/profile": "for i in /etc/profile.d/*.sh; do . $i; done\n",
	}
	for i := range 300 {
		node[fmt.Sprintf("usr/lib/systemd/system/unit-%d.service", i)] = "[Unit]\n" + strings.Repeat("After=network.target\n", 30) + "[Service]\nExecStart=/bin/true\n"
	}
	for i := range 1500 {
		node[fmt.Sprintf("etc/app%d/%d.conf", i%100, i)] = strings.Repeat("# a comment about some option\noption = value\n", 60)
	}
	for i := range 6 {
		node[fmt.Sprintf("etc/kubernetes/manifests/%d.yaml", i)] = "kind: Pod\nspec:\n  containers:\n  - command:\n" + strings.Repeat("    - --flag=value\n", 150)
	}
	options := Options{Root: node.write(b), User: "ci", Password: "p@ss"}
	for b.Loop() {
		if snapshot := read(b, options); len(snapshot.Holders) != 1 {
			b.Fatal(summary(snapshot))
		}
	}
}
