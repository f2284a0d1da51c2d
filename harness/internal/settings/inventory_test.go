package settings

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/evidence"
)

func TestInventoryNamesWhatIsClean(t *testing.T) {
	got := read(t, Options{Named: []string{"/opt/app/*", "/absent/*", "/etc/absent.conf"}, Root: files{
		libUnits + "idle.service":           serviceWith("ExecStart=/bin/true"),
		etcUnits + "ghost.service.d/a.conf": serviceWith(""),
		"etc/kubernetes/manifests/a.yaml":   "metadata: {name: api}\nspec: {containers: [{command: [etcd]}]}",
		"opt/app/bin/daemon":                "\x7fELF\x00",
		"opt/other/a.conf":                  "",
	}.write(t)}).Inventory
	want := &evidence.Inventory{
		Files:      []string{"/etc/kubernetes/manifests/a.yaml", "/etc/systemd/system/ghost.service.d/a.conf", "/opt/app/bin/daemon", "/usr/lib/systemd/system/idle.service"},
		Units:      []string{"idle.service"},
		Containers: []evidence.Actor{{Exe: "etcd", Pod: "default/api"}},
		Searched:   []string{"/absent/*", "/etc/absent.conf", "/opt/app/*"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if read(t, Options{Root: t.TempDir()}).Inventory == nil {
		t.Error("an empty tree has no inventory, and so looks like a run that recorded none")
	}
}
