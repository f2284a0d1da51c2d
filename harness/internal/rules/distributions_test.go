package rules

import (
	"slices"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

func TestTheReportTellsARealImageFromAnImitation(t *testing.T) {
	j := &judge{}
	j.Run.Nodes = []evidence.Node{
		{Name: "n1"}, {Name: "n2", Distribution: "Rocky Linux 9"},
		{Name: "n3", Distribution: "CentOS Linux 8", ImitatedBy: "debian12"}, {Name: "n4", Distribution: "CentOS Linux 8", ImitatedBy: "debian12"},
	}
	j.noteDistributions()
	slices.Sort(j.notes)
	want := []string{
		"n2 ran the real image of Rocky Linux 9",
		"n3 and n4 did not run the real CentOS Linux 8, but debian12 presenting itself as that: the programs were Debian's",
	}
	if !slices.Equal(j.notes, want) {
		t.Errorf("got %q", j.notes)
	}
}
