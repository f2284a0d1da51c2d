package script

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/scenario"
)

func TestCommands(t *testing.T) {
	for text, want := range map[string]string{
		"base=https://u:pw@dl.test/v1\r\ncurl -fsS \"$base/$name\" | tar -xz\r\n":    "2 curl dl.test; 2 tar",
		"v=$(wget -qO- https://$host/v)\necho \"$v\" >/dev/null":                     "1 wget",
		"$SUDO apt-get install -y jq\nsudo -u app env A=b timeout 5 ./run.sh secret": "1 apt-get; 2 sudo env timeout run.sh",
		"\nssh -o A=b -i key \"$h\" \"sudo https_proxy=$p bash /tmp/node.sh\"":       "2 ssh sudo bash node.sh proxy",
		"SSH='ssh -q'\n$SSH $h sudo bash -s <<END\ncd /\ncurl http://a.test\nEND\n":  "4 ssh curl a.test",
		"ssh $h bash <node.sh":                                                        "1 ssh node.sh",
		"su - app -c 'git clone https://git.test/x'":                                  "1 su git git.test",
		"on() { ssh \"$h\" \"$@\"; }\nlog() { echo \"$@\"; }\non 'pip install x'":     "3 pip",
		"log() { echo \"$@\"; }\nlog curl failed":                                     "2 log",
		"export HTTPS_PROXY=$p\nunset http_proxy\nunset other":                        "1 proxy changes; 2 proxy changes",
		"d=/etc/default\ncat >$d/$name <<END\nNO_PROXY=a\nEND\n":                      "2 cat /etc/default/* proxy",
		"{ echo a; } >>/etc/a\necho b | sudo tee -a /etc/b\ncp x.service /etc/units/": "1 /etc/a; 2 sudo tee /etc/b; 3 cp /etc/units/ /etc/units/x.service",
		"systemctl enable --now a\nsystemctl enable b":                                "1 systemctl a.service; 2 systemctl",
		"curl a\nif then": "1 curl",
		"a='eval $a'\neval $a\nb=x\n" + strings.Repeat("b=$b$b\n", 60): "",
	} {
		var got []string
		for _, c := range commandsIn(text) {
			flags := map[bool]string{true: " proxy"}[c.NamesProxy] + map[bool]string{true: " changes"}[c.ChangesProxy]
			line := strings.NewReplacer("[", "", "]", "").Replace(fmt.Sprint(c.Line, c.Programs, c.Hosts, c.Paths, c.Units, flags))
			got = append(got, strings.Join(strings.Fields(line), " "))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%q gave %q, want %q", text, strings.Join(got, "; "), want)
		}
	}
}

func TestOutlineReadsOnlyTheScriptsAmongTheCopies(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"up.sh": "\ufeffcurl a", "lib/tool": "#!/usr/bin/env bash\nwget a", "lib/notes": "git clone", "other.sh": "pip"} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, c := range Outline(dir, []scenario.Copy{{From: "up.sh", To: "/root/install"}, {From: "lib", To: "/opt/lib"}, {From: "gone", To: "/x"}}) {
		got = append(got, fmt.Sprint(c.Source, " ", c.Script, " ", c.Name))
	}
	if want := "up.sh:1 install curl, lib/tool:2 tool wget"; strings.Join(got, ", ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
