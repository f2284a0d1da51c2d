package rules

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules/baseline"
)

// checkRulesAreIndependent is applied to every row of every table. The report must be the same
// for any order of the rules, and each family alone must find what it finds among the others.
func checkRulesAreIndependent(t *testing.T, s *story) {
	t.Helper()
	want, random := s.judge(), rand.New(rand.NewPCG(1, 2))
	shuffled := slices.Clone(table)
	slices.Reverse(shuffled)
	for range 4 {
		if diff := cmp.Diff(want, judgeBy(shuffled, s.input())); diff != "" {
			t.Fatalf("with the rules in another order:\n%s", diff)
		}
		random.Shuffle(len(shuffled), func(a, b int) { shuffled[a], shuffled[b] = shuffled[b], shuffled[a] })
	}

	together, alone := map[evidence.Identity]string{}, map[evidence.Identity]string{}
	for _, f := range want.Findings {
		together[f.Identity] = f.Message
	}
	for _, family := range table {
		for _, f := range judgeBy(append(table[:0:0], family), s.input()).Findings {
			alone[f.Identity] = f.Message
			if !slices.Contains(family.rules, f.Rule) {
				t.Errorf("the table's line for %v does not list %s", family.rules, f.Rule)
			}
		}
	}
	if diff := cmp.Diff(together, alone); diff != "" {
		t.Errorf("with each family alone:\n%s", diff)
	}
}

// checkIdentities wants a fingerprint of its own for each finding, and a baseline entry that accepts it.
func checkIdentities(t *testing.T, findings []evidence.Finding) {
	t.Helper()
	seen := map[string]bool{}
	for _, f := range findings {
		var known baseline.Baseline
		known.Add("story", f, "known")
		if !known.Accept[0].Accepts("story", f) {
			t.Errorf("the entry %s does not accept its own finding: %+v", known.Accept[0], f)
		}
		if seen[f.Identity.Fingerprint()] {
			t.Errorf("two findings have the fingerprint of %+v", f.Identity)
		}
		seen[f.Identity.Fingerprint()] = true
	}
}

func TestEveryRuleIsInTheTable(t *testing.T) {
	for _, name := range rulebook.Names() {
		if !slices.ContainsFunc(table, func(f family) bool { return slices.Contains(f.rules, name) }) {
			t.Errorf("no line of the table lists %s", name)
		}
	}
}

func TestAFingerprintSurvivesWhatDiffersBetweenRuns(t *testing.T) {
	fingerprints := func(node string, line int, pod, exempt string) (all []string) {
		s := newStory()
		h := inFile(evidence.EnvFile, "/etc/environment", sound[0], "no_proxy="+exempt)
		h.Settings[1].Line = line
		s.hold("/"+node, h)
		s.flow(direct, evidence.Actor{Exe: "/coredns", Pod: "kube-system/" + pod, PID: line}, outside).Node = node
		for _, f := range s.judge().Findings {
			all = append(all, f.Identity.Fingerprint())
		}
		return all
	}
	first := fingerprints("n1", 3, "coredns-5d78c9869d-x7k2p", "n1,n2")
	if again := fingerprints("n2", 9, "coredns-76f75df574-b9qzw", "n2,n1"); len(first) != 2 || !slices.Equal(first, again) {
		t.Errorf("the same faults have the fingerprints %v, and then %v", first, again)
	}
	if other := fingerprints("n1", 3, "metrics-5d78c9869d-x7k2p", "n1"); other[0] == first[0] || other[1] == first[1] {
		t.Errorf("other faults have the fingerprints %v, and the first had %v", other, first)
	}
}
