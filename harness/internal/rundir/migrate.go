package rundir

import (
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
)

// migrateSnapshot fills in the typed fields that the first release did not save. It is the only code that
// goes by the text of a cause or the shape of a file name, and what it matches can no longer change.
func migrateSnapshot(snapshot *evidence.Snapshot) {
	for i, holder := range snapshot.Holders {
		if snapshot.Inventory == nil && holder.Kind == evidence.Config && strings.HasSuffix(holder.File, ".json") {
			snapshot.Holders[i].TakesNoProxy = true
		}
	}
	for i := range snapshot.Unread {
		unread := &snapshot.Unread[i]
		if unread.Source != "" {
			continue
		}
		unread.Denied = strings.Contains(unread.Cause, "permission denied") || strings.Contains(unread.Cause, "not permitted")
		switch {
		case unread.PID != 0, strings.HasPrefix(unread.File, "/proc/") && strings.HasSuffix(unread.File, "/environ"):
			unread.Source = evidence.UnreadProcess
		case unread.File == "/proc":
			unread.Source = evidence.UnreadProcesses
		case strings.HasPrefix(unread.File, "/proc/"):
			unread.Source = evidence.UnreadPorts
		case !strings.HasPrefix(unread.File, "/"):
			unread.Source = evidence.UnreadServices
		default:
			unread.Source = evidence.UnreadFile
		}
	}
}
