package baseline

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

func TestTheIndexFindsWhatTryingEveryEntryFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var b Baseline
	for range 400 {
		b.Accept = append(b.Accept, Entry{
			Rule: pick("bypass", "proxy-leak"), Scenario: pick("", "s", "t*"), Node: pick("", "", "n1", "n?"),
			Exe: pick("", "python3", "python3.11", "/usr/*/python3.11", "*url", unknownExe), Script: pick("", "", "run.py", "*"),
			Target: pick("", "a.test:443", "*.test:443", "a*:80", "*.te*", "?.*es*3", "a?b"),
		})
	}
	index, accepted := b.Index(), 0
	for range 400 {
		f := evidence.Finding{
			Rule: pick("bypass", "proxy-leak"), Node: "n1", Nodes: []string{"n1", pick("n1", "n2", "w1")}, Flow: &evidence.Flow{},
			Actor:  evidence.Actor{Exe: pick("", "/usr/bin/python3.11", "/usr/bin/curl"), Script: pick("", "/tmp/ansible-tmp-1/run.py", "/opt/run.py")},
			Target: pick("", "a.test:443", "b.test:443", "a:80", "a?b", "a"),
		}
		scenario := pick("s", "two")
		var want []int
		for i, entry := range b.Accept {
			if entry.Accepts(scenario, f) {
				want = append(want, i)
			}
		}
		if got := index.Accepting(scenario, f); !slices.Equal(got, want) {
			t.Fatalf("%s, %+v: got the entries %v, want %v", scenario, f, got, want)
		}
		accepted += len(want)
	}
	if accepted < 400 {
		t.Errorf("only %d matches were compared", accepted)
	}
}

// BenchmarkBaseline shows that the time per entry does not grow with the baseline. There are as many findings as entries.
func BenchmarkBaseline(b *testing.B) {
	for _, n := range []int{500, 5000, 50_000} {
		findings := make([]evidence.Finding, n)
		for i := range findings {
			id := evidence.Identity{Actor: evidence.Actor{Exe: "/usr/bin/curl", Task: fmt.Sprint("Fetch ", i%50)}, Target: fmt.Sprintf("dl.h%d.example.test:443", i/50)}
			findings[i] = evidence.Finding{Rule: "bypass", Identity: id, Actor: id.Actor, Target: id.Target}
		}
		add := func() *Baseline {
			known := &Baseline{}
			for _, f := range findings {
				known.Add("s", f, "known")
			}
			return known
		}
		plain, globs := add(), add()
		for i := range globs.Accept {
			globs.Accept[i].Target = fmt.Sprintf([]string{"*.h%d.example.test:443", "dl.h%d.*", "*.h%d.*"}[i%3], i/50)
		}
		match := func(known *Baseline) func() {
			return func() {
				index := known.Index()
				for i, f := range findings {
					if got := index.Accepting("s", f); len(got) != 1 || got[0] != i {
						b.Fatalf("finding %d is accepted by %v", i, got)
					}
				}
			}
		}
		writeAndRead := func() {
			text, err := Append(nil, plain.Accept)
			if err == nil {
				_, err = Parse(text, "b.yaml")
			}
			if err != nil {
				b.Fatal(err)
			}
		}
		for _, job := range []struct {
			name string
			run  func()
		}{{"add", func() { add() }}, {"match", match(plain)}, {"match-globs", match(globs)}, {"write-and-read", writeAndRead}} {
			b.Run(fmt.Sprint(job.name, "/", n), func(b *testing.B) {
				for b.Loop() {
					job.run()
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/entry")
			})
		}
	}
}
