package settings

import (
	"slices"
	"testing"
)

const (
	etcUnits = "etc/systemd/system/"
	runUnits = "run/systemd/system/"
	libUnits = "usr/lib/systemd/system/"
)

func serviceWith(lines string) string { return "[Service]\n" + lines + "\n" }
func sets(pair string) string         { return serviceWith("Environment=" + pair) }

func TestUnitSyntax(t *testing.T) {
	var cases []treeCase
	for _, c := range []struct {
		name, text string
		want       []string
	}{
		{"quotes", sets(`"No_Proxy=a b" 'NO_PROXY=c' no_proxy="d e"`), []string{"No_Proxy=a b a.service:2", "NO_PROXY=c a.service:2", "no_proxy=d e a.service:2"}},
		{"a space cuts a bare value", sets("NO_PROXY=a, b"), []string{"NO_PROXY=a, a.service:2", "NO_PROXY=... a.service:2 rejected"}},
		{"a list of characters", sets(`"NO_PROXY=['1', '0']"`), []string{"NO_PROXY=['1', '0'] a.service:2"}},
		{"BOM and CRLF", "\ufeff[Service]\r\nEnvironment=NO_PROXY=a\r\n", []string{"NO_PROXY=a a.service:2"}},
		{"continuation", sets("A=1 \\\n# no\n  NO_PROXY=a"), []string{"NO_PROXY=a a.service:4"}},
		{"comment", serviceWith("#Environment=NO_PROXY=a\n;Environment=NO_PROXY=a"), nil},
		{"only empty", sets("HTTP_PROXY= NO_PROXY="), nil},
		{"reset", sets("NO_PROXY=a\nEnvironment=\nEnvironment=HTTP_PROXY=b"), []string{"NO_PROXY=a a.service:2 overridden", "HTTP_PROXY=b a.service:4"}},
		{"bad specifier", sets("HTTP_PROXY=a HTTP_PROXY=u:p%40@h NO_PROXY=c"), []string{"HTTP_PROXY=a a.service:2", "HTTP_PROXY=u:REDACTED@h a.service:2 rejected", "NO_PROXY=c a.service:2"}},
		{"specifiers", sets("HTTP_PROXY=p%%40%C3@%N"), []string{"HTTP_PROXY=p%40/var/cache3@a a.service:2"}},
		{"open quote", sets(`HTTP_PROXY=a "NO_PROXY=b`), []string{"HTTP_PROXY=a a.service:2", "NO_PROXY=b a.service:2 rejected"}},
		{"no section", "Environment=NO_PROXY=a\n", []string{"NO_PROXY=a a.service:1 rejected"}},
		{"lower-case key", serviceWith("environment=NO_PROXY=a"), []string{"NO_PROXY=a a.service:2 rejected"}},
		{"no key", serviceWith("NO_PROXY=a"), []string{"NO_PROXY=a a.service:2 rejected"}},
		{"unset", sets("NO_PROXY=a HTTP_PROXY=b\nUnsetEnvironment=NO_PROXY HTTP_PROXY=c"), []string{"NO_PROXY=a a.service:2 overridden", "HTTP_PROXY=b a.service:2"}},
	} {
		for i := range c.want {
			c.want[i] = "unit-files a.service: " + c.want[i]
		}
		cases = append(cases, treeCase{c.name, files{etcUnits + "a.service": c.text}, c.want})
	}
	checkTrees(t, Options{}, cases)
}

func TestUnitFiles(t *testing.T) {
	checkTrees(t, Options{}, []treeCase{
		{"drop-ins go by name, and the stronger folder hides the same name", files{
			libUnits + "a.service":          sets("NO_PROXY=unit"),
			libUnits + "a.service.d/2.conf": sets("NO_PROXY=lib"),
			runUnits + "a.service.d/1.conf": sets("NO_PROXY=hidden"),
			etcUnits + "a.service.d/1.conf": sets("NO_PROXY=etc"),
			libUnits + "a.service.d/3.conf": sets("NO_PROXY=masked"),
			etcUnits + "a.service.d/3.conf": "-> /dev/null",
			etcUnits + "a.service.d/4.bak":  sets("NO_PROXY=backup"),
			"lib":                           "-> usr/lib",
		}, []string{
			"unit-files a.service: NO_PROXY=unit a.service:2 overridden",
			"unit-files a.service: NO_PROXY=etc 1.conf:2 overridden",
			"unit-files a.service: NO_PROXY=lib 2.conf:2",
		}},
		{"a drop-in whose unit was not copied", files{etcUnits + "a.service.d/p.conf": sets("NO_PROXY=a")}, []string{"unit-files a.service: NO_PROXY=a p.conf:2"}},
		{"an alias", files{
			libUnits + "a.service": serviceWith("ExecStart=-/opt/a"), etcUnits + "b.service": "-> /usr/lib/systemd/system/a.service",
			etcUnits + "b.service.d/p.conf": sets("NO_PROXY=a"),
		}, []string{"unit-files a.service /opt/a: NO_PROXY=a p.conf:2"}},
		{"a linked unit", files{etcUnits + "a.service": "-> /opt/other.service", "opt/other.service": sets("NO_PROXY=%n")}, []string{"unit-files a.service: NO_PROXY=a.service a.service:2"}},
		{"a masked unit", files{etcUnits + "a.service": "-> /dev/null", libUnits + "a.service": sets("NO_PROXY=a")}, nil},
		{"template and prefix", files{
			libUnits + "kube-x@.service": sets("NO_PROXY=%i"), etcUnits + "kube-.service.d/p.conf": sets("HTTP_PROXY=p"),
			etcUnits + "multi-user.target.wants/kube-x@one.service": "-> /usr/lib/systemd/system/kube-x@.service",
		}, []string{"unit-files kube-x@one.service: NO_PROXY=one kube-x@.service:2", "unit-files kube-x@one.service: HTTP_PROXY=p p.conf:2"}},
		{"defaults reach stopped services too", files{
			"etc/systemd/system.conf.d/p.conf": "[Manager]\nDefaultEnvironment=HTTP_PROXY=p NO_PROXY=all\n",
			libUnits + "idle.service":          serviceWith(""), libUnits + "a.service": sets("NO_PROXY=own"),
		}, []string{
			"env-file DefaultEnvironment systemd: HTTP_PROXY=p p.conf:2", "env-file DefaultEnvironment systemd: NO_PROXY=all p.conf:2",
			"unit-files a.service: HTTP_PROXY=p p.conf:2", "unit-files a.service: NO_PROXY=all p.conf:2 overridden", "unit-files a.service: NO_PROXY=own a.service:2",
			"idle idle.service: HTTP_PROXY=p p.conf:2", "idle idle.service: NO_PROXY=all p.conf:2",
		}},
		{"a drop-in for every service", files{etcUnits + "service.d/p.conf": sets("NO_PROXY=a"), libUnits + "idle.service": serviceWith("")}, []string{"env-file service.d systemd: NO_PROXY=a p.conf:2", "idle idle.service: NO_PROXY=a p.conf:2"}},
		{"environment files beat Environment=", files{
			etcUnits + "a.service": serviceWith("EnvironmentFile=-/etc/absent\nEnvironmentFile=/etc/default/a*\nEnvironment=NO_PROXY=unit"),
			"etc/default/a":        "# c\r\nNO_PROXY = \"a,\\\nb\"\r\nexport HTTP_PROXY=p\r\nno_proxy=$x # y  \r\n",
		}, []string{
			"unit-files a.service: NO_PROXY=unit a.service:4 overridden", "unit-files a.service: NO_PROXY=a,b a:2",
			"unit-files a.service: HTTP_PROXY=p a:4 rejected", "unit-files a.service: no_proxy=$x #... a:5",
		}},
		{"a required file is missing", files{etcUnits + "a.service": serviceWith("EnvironmentFile=/etc/a.env")}, []string{"unread /etc/a.env:0"}},
		{"env as a wrapper", files{etcUnits + "a.service": sets("NO_PROXY=a\nExecStart=/usr/bin/env -u NO_PROXY HTTP_PROXY=p /opt/a http_proxy=arg")}, []string{
			"unit-files a.service /opt/a: NO_PROXY=a a.service:2 overridden", "unit-files a.service /opt/a: HTTP_PROXY=p a.service:3",
		}},
		{"a broken header", files{etcUnits + "a.service": "\n[Service\nEnvironment=NO_PROXY=a\n"}, []string{"unread /etc/systemd/system/a.service:2"}},
	})
}

func TestUnitHolderNamesItsFileAndProgram(t *testing.T) {
	holder := read(t, Options{Root: files{
		libUnits + "a.service":          serviceWith("ExecStart=fetcher --all"),
		etcUnits + "a.service.d/1.conf": sets("HTTP_PROXY=p"),
		"usr/local/bin/fetcher":         "#!/usr/bin/env python3\nimport os, requests\n",
		"usr/bin/python3":               "-> python3.11",
		"usr/bin/python3.11":            "",
	}.write(t)}).Holders[0]
	got := []string{holder.File, holder.Exe, holder.Script, holder.Client, holder.Settings[0].Text}
	want := []string{"/etc/systemd/system/a.service.d/1.conf", "/usr/bin/python3.11", "/usr/local/bin/fetcher", "requests", "Environment=HTTP_PROXY=p"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestParseShow(t *testing.T) {
	units := parseShow("MainPID=7\nEnvironment=A=1 \"NO_PROXY=a \\\"b\\\" \\$c\\n\" HTTP_PROXY=p\nEnvironmentFiles=/etc/a b (ignore_errors=yes)\n" +
		"Id=a.service\nLoadState=loaded\nInvocationID=f00\n\nMainPID=0\nId=b.service\nLoadState=not-found\n")
	a, b := units["a.service"], units["b.service"]
	if a.pid != 7 || a.invocation != "f00" || a.environmentFiles[0].pattern != "/etc/a b" || a.masked || !b.masked {
		t.Errorf("got %+v and %+v", a, b)
	}
	if got := a.environment.all; len(got) != 2 || got[0].Value != "a \"b\" $c\n" || got[1].Value != "p" {
		t.Errorf("got %+v", got)
	}
	if got := parseManagerEnvironment("LANG=C\nNO_PROXY=$'a, \\'b\\''\n"); len(got) != 1 || got[0].Value != "a, 'b'" {
		t.Errorf("got %+v", got)
	}
}

func FuzzParseShow(f *testing.F) {
	f.Add("Id=a\nEnvironment=\"NO_PROXY=a\\n\" $'b'\nEnvironmentFiles=/a (ignore_errors=no)\n\nNO_PROXY=$'x'")
	f.Fuzz(func(t *testing.T, out string) {
		for name, unit := range parseShow(out) {
			if unit == nil {
				t.Errorf("no unit for %q", name)
			}
		}
		parseManagerEnvironment(out)
	})
}
