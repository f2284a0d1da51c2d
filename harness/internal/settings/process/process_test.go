package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestPlaceOf(t *testing.T) {
	const uid = "0a1b2c3d-1111-2222-3333-444455556666"
	underscored := strings.ReplaceAll(uid, "-", "_")
	for cgroups, want := range map[string][2]string{
		"0::/system.slice/containerd.service\n":                                                 {"containerd.service", ""},
		"0::/system.slice/systemd-udevd.service/udev\n":                                         {"systemd-udevd.service", ""},
		"0::/system.slice/system-getty.slice/getty@tty1.service\n":                              {"getty@tty1.service", ""},
		"3:cpu:/other.service\n1:name=systemd:/docker/1f/system.slice/a.service\n0::/\n":        {"a.service", ""},
		"1:name=systemd:/docker/1f\n0::/system.slice/a.service\n":                               {"a.service", ""},
		"0::/system.slice/docker.service/docker-1f.scope/init.scope\n":                          {},
		"0::/user.slice/user-0.slice/session-3.scope\n":                                         {},
		"0::/user.slice/user-0.slice/user@0.service\n":                                          {},
		"0::/../../host.service\n":                                                              {},
		"4:memory:/kubepods/burstable/pod" + uid + "/1f\n0::/system.slice/containerd.service\n": {"", uid},
		"0::/kubepods.slice/kubepods-pod" + underscored + ".slice/cri-containerd-1f.scope\n":    {"", uid},
		"0::/system.slice/containerd.service/kubepods-pod" + underscored + ".slice:cri:1f\n":    {"", uid},
	} {
		if unit, pod := placeOf(cgroups); [2]string{unit, pod} != want {
			t.Errorf("%q: got %q and %q", cgroups, unit, pod)
		}
	}
}

func TestPodNames(t *testing.T) {
	names := &podNames{root: t.TempDir()}
	if got := names.name("1f"); got != "unknown/1f" {
		t.Errorf("before its logs exist: %s", got)
	}
	if err := os.MkdirAll(filepath.Join(names.root, "var/log/pods/kube-system_etcd-cp1_1f"), 0o755); err != nil {
		t.Fatal(err)
	}
	if got := names.name("1f"); got != "kube-system/etcd-cp1" {
		t.Errorf("got %s", got)
	}
}

func TestSSHLogin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"ssh.service", "/usr/sbin/sshd"}: false, {"sshd.service", "/usr/lib/openssh/sshd-session"}: false, {"sshguard.service", "/bin/sh"}: false,
		{"ssh.service", "/usr/bin/python3"}: true, {"sshd@1-10.0.0.1:22.service", "/usr/bin/curl"}: true,
	} {
		if isSSHLogin(pair[0], pair[1]) != want {
			t.Errorf("%v: want %v", pair, want)
		}
	}
}

func TestScriptOf(t *testing.T) {
	for command, want := range map[string]string{
		"bash -eu -o pipefail /a.sh x": "/a.sh", "dash -ec true": "", "bash --norc": "", "bash -s x": "",
		"python3.11 -u -W ignore /a.py": "/a.py", "python3 -Im pip install": "pip", "python3 -mpip": "pip", "python3 -c pass x": "", "python3 - x": "",
		"perl -w -I/etc /a.pl": "/a.pl", "perl -ne x": "", "curl /a": "",
	} {
		if words := strings.Fields(command); ScriptOf("/usr/bin/"+words[0], words[1:]) != want {
			t.Errorf("%s: want %q", command, want)
		}
	}
}

func TestOverwrittenEnviron(t *testing.T) {
	for block, want := range map[string]bool{
		"": true, "A=1\x00B=\x00": true,
		"\x00\x00\x00\x00": false, "[listener] 0 of 10\x00\x00B=2\x00": false, "A=1\x00B=2   ": false,
	} {
		if _, intact := splitEnviron(block); intact != want {
			t.Errorf("%q: want %v", block, want)
		}
	}
}

const tcpTable = `  sl  local_address rem_address   st
   0: 0100007F:0C38 00000000:0000 0A
   1: 00000000:0016 00000000:0000 0A
   2: 0B004D0A:0050 00000000:0000 0A
   3: 0100007F:9C40 0100007F:0C38 01
   4: 00000000000000000000000001000000:1F90 00000000000000000000000000000000:0000 0A
`

func TestLoopbackListeners(t *testing.T) {
	if got, all := listeners(tcpTable); !slices.Equal(got, []int{3128, 22, 8080}) || len(all) <= len(got) {
		t.Errorf("got %v", got)
	}
}

func FuzzProc(f *testing.F) {
	f.Add(tcpTable)
	f.Add("0::/kubepods/pod0123456789abcdef/a.service\n")
	f.Add("-W\x00-m\x00A=1\x00")
	f.Fuzz(func(t *testing.T, text string) {
		if unit, pod := placeOf(text); unit != "" && pod != "" {
			t.Errorf("both %q and %q", unit, pod)
		}
		listeners(text)
		splitEnviron(text)
		ScriptOf("python3", strings.Split(text, "\x00"))
	})
}
