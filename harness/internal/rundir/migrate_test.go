package rundir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

func TestOnlyJSONFilesOfTheFirstReleaseTakeANoProxy(t *testing.T) {
	snapshot := evidence.Snapshot{Holders: []evidence.Holder{
		{Kind: evidence.Config, File: "/etc/docker/daemon.json"}, {Kind: evidence.Config, File: "/etc/apt/apt.conf"},
	}}
	if migrateSnapshot(&snapshot); !snapshot.Holders[0].TakesNoProxy || snapshot.Holders[1].TakesNoProxy {
		t.Errorf("got %+v", snapshot.Holders)
	}
}

func TestUnreadSourcesOfTheFirstReleaseGetTheirKind(t *testing.T) {
	for _, row := range []struct {
		saved  string
		source evidence.UnreadSource
		denied bool
	}{
		{`{"file":"/etc/pip.conf","cause":"it is binary, not text"}`, evidence.UnreadFile, false},
		{`{"file":"/root/.curlrc","cause":"operation not permitted"}`, evidence.UnreadFile, true},
		{`{"file":"systemd","cause":"timed out"}`, evidence.UnreadServices, false},
		{`{"file":"/proc","cause":"processes cannot be listed"}`, evidence.UnreadProcesses, false},
		{`{"file":"/proc","cause":"permission denied for the environment of 9 of 12 processes"}`, evidence.UnreadProcesses, true},
		{`{"file":"/proc/9/environ","cause":"permission denied","pid":9}`, evidence.UnreadProcess, true},
		{`{"file":"/proc/net/tcp6","cause":"input/output error"}`, evidence.UnreadPorts, false},
		// What a later release has typed is taken at its word.
		{`{"file":"systemd","cause":"permission denied","source":"file"}`, evidence.UnreadFile, false},
	} {
		saved := &Saved{Dir: t.TempDir()}
		if err := os.WriteFile(filepath.Join(saved.Dir, Snapshots.Name), []byte(`{"node":"n1","unread":[`+row.saved+"]}\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		var got []evidence.Unread
		for snapshot, err := range saved.Snapshots() {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, snapshot.Unread...)
		}
		if len(got) != 1 || got[0].Source != row.source || got[0].Denied != row.denied {
			t.Errorf("%s became %+v", row.saved, got)
		}
	}
}
