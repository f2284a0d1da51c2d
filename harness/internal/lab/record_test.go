package lab

import (
	"slices"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestRunningAStepAgainClosesOnlyItsOwnInterruption(t *testing.T) {
	dir := t.TempDir()
	sc := &scenario.Scenario{Name: "s", Nodes: []scenario.Node{{Name: "n"}}, Steps: []scenario.Step{{Name: "deploy", Run: "true"}}}
	writer, err := rundir.Create(dir, sc)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	r := newRecord(writer, nil)
	r.beginStep(evidence.Step{Name: "deploy"})
	stay := []evidence.Gap{
		{Kind: evidence.GapStepUnfinished, Step: "upgrade", Message: "another step"},
		{Kind: evidence.GapNotRecorded, Step: "deploy", Message: `step "deploy" was not finished, by its wording alone`},
	}
	for _, gap := range append(stay, evidence.Gap{Kind: evidence.GapStepUnfinished, Step: "deploy", Message: "in any words"}) {
		r.addGap(gap)
	}
	if err := r.forget("deploy"); err != nil {
		t.Fatal(err)
	}
	if err := r.save(true); err != nil {
		t.Fatal(err)
	}
	saved, err := rundir.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(saved.Run.GapDetails, stay) || !slices.Equal(saved.Run.Gaps, []string{stay[0].Message, stay[1].Message}) {
		t.Errorf("got %q and %+v, want only %+v", saved.Run.Gaps, saved.Run.GapDetails, stay)
	}
}
