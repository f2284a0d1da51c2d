package cli

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// runReaching saves a run of a project with sites on lines 1 to 3, which reached the one on the given line.
// With line 0 it is a run of the first release, which recorded no tasks.
func runReaching(t *testing.T, line int, unread ...string) string {
	t.Helper()
	dir := t.TempDir()
	w, err := rundir.Create(dir, &scenario.Scenario{Version: 1, Name: "s", Nodes: []scenario.Node{{Name: "n"}}, Steps: []scenario.Step{{Name: "a", Playbook: "site.yml"}}})
	if err != nil {
		t.Fatal(err)
	}
	step := evidence.Step{Name: "a", Outcome: evidence.Succeeded}
	if line > 0 {
		analysis := evidence.Analysis{Step: "a", Unread: unread}
		for i, id := range []string{"one", "two", "three"} {
			source := evidence.Source{Kind: evidence.TaskSource, Name: id, Location: evidence.Location{File: "site.yml", Line: i + 1}}
			analysis.Sites = append(analysis.Sites, evidence.FoundSite{Site: evidence.Site{Source: source, ID: id}})
		}
		task := evidence.Task{Step: "a", ID: 1, Action: "command", Outcome: evidence.TaskOK}
		task.Location, step.Playbook = evidence.Location{File: "site.yml", Line: line}, &evidence.Playbook{Analysed: "a", Asked: 1}
		err = errors.Join(rundir.Analyses.Add(w, analysis), rundir.Tasks.Add(w, task))
	}
	if err := errors.Join(err, w.Save(evidence.Run{Complete: true, Steps: []evidence.Step{step}}), w.Close()); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestCoverageMergesRuns(t *testing.T) {
	first, second, old, damaged := runReaching(t, 1), runReaching(t, 2), runReaching(t, 0), runReaching(t, 3)
	if err := os.Remove(filepath.Join(damaged, rundir.Analyses.Name)); err != nil {
		t.Fatal(err)
	}
	for _, row := range []struct {
		status int
		says   string
		args   []string
	}{
		{exitPass, "reached 1 of 3 proxy sites (33.3%)", []string{first, first}},
		{exitPass, "site.yml:3: task three: ", []string{first, second}},
		{exitPass, "reached 2 of 3", []string{"--min", "66.6", first, second}},
		{exitFindings, "66.6% is below --min 66.7", []string{"--min", "66.7", first, second}},
		{exitNoVerdict, "because tasks/a.yml could not be parsed", []string{"--min", "100", first, second, runReaching(t, 3, "tasks/a.yml")}},
		{exitPass, "reached 3 of 3", []string{"--min", "100", first, second, runReaching(t, 3, "group_vars/all/vault.yml")}},
		{exitPass, "a.j2: could not be parsed", []string{runReaching(t, 3, "a.j2")}},
		{exitPass, "is unknown", []string{first, old}},
		{exitNoVerdict, "cannot be confirmed", []string{"--min", "10", first, old}},
		{exitNoVerdict, "coverage is unknown", []string{old}},
		{exitNoVerdict, "coverage is unknown", []string{"--min", "10", goodRun}},
		{exitNoVerdict, "has lost " + rundir.Analyses.Name, []string{first, damaged}},
		{exitUsage, "from 0 to 100", []string{"--min", "101", first}},
		{exitUsage, "from 0 to 100", []string{"--min", "NaN", first}},
		{exitUsage, "no saved run", []string{t.TempDir()}},
	} {
		expectExit(t, row.status, append([]string{"coverage"}, row.args...), row.says)
	}

	var merged struct {
		Sites, Reached int
		Unreached      []struct {
			File, Kind, Why string
			Line            int
		}
	}
	if err := json.NewDecoder(strings.NewReader(expectExit(t, exitPass, []string{"coverage", "--json", first, second}))).Decode(&merged); err != nil {
		t.Fatal(err)
	}
	if left := merged.Unreached; merged.Sites != 3 || merged.Reached != 2 || len(left) != 1 || left[0].File != "site.yml" || left[0].Line != 3 || left[0].Kind != "task" || left[0].Why == "" {
		t.Errorf("got %+v", merged)
	}
}
