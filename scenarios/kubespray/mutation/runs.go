package mutation

import (
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Profiles has the length, in seconds, of each profile that the gate chooses for a change.
type Profiles map[string]int

// Trial is a mutation, with the profiles that the gate chooses for it alone.
type Trial struct {
	Mutation
	Profiles Profiles
}

// sharesProfile reports whether two trials choose the same profile, apart from quick, which always runs.
func (t Trial) sharesProfile(other Trial) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(t.Profiles)), func(name string) bool { _, both := other.Profiles[name]; return both && name != "quick" })
}

// mayHide reports whether one of two trials could hide the other in one run, or be taken for it.
func (t Trial) mayHide(other Trial) bool {
	switch {
	case t.Everywhere || other.Everywhere || t.Stops != other.Stops:
		return true
	case t.Host != "" || other.Host != "":
		return false
	}
	return strings.HasPrefix(t.Scope, other.Scope) || strings.HasPrefix(other.Scope, t.Scope) || (t.Stops || t.Leaks && other.Leaks) && t.sharesProfile(other)
}

// Run is a set of trials that go into one run of the gate.
type Run []Trial

// Seconds is about what the run costs on one core, without any run at the base.
func (r Run) Seconds() (total int) {
	all := Profiles{}
	for _, t := range r {
		maps.Copy(all, t.Profiles)
	}
	for _, seconds := range all {
		total += seconds
	}
	return total
}

// Mutations lists the run's changes.
func (r Run) Mutations() (all []Mutation) {
	for _, t := range r {
		all = append(all, t.Mutation)
	}
	return all
}

// Limits bound a sample.
type Limits struct {
	// Count is how many mutations to draw, and PerKind how many at most of one kind.
	Count, PerKind int
	// Seconds is what all runs may cost on one core. A mutation that would exceed it is passed over.
	Seconds int
}

// Draw takes a seeded sample of the mutations, one of each kind in turn, and puts it into runs. choose asks the gate which profiles it would run.
func Draw(all []Mutation, seed uint64, limits Limits, choose func(Mutation) Profiles) (runs []Run) {
	all = slices.Clone(all)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	drawn, count, spent := map[Kind]int{}, 0, 0
	// A change that needs a run to itself would lose to those that can share one, so a tenth of the sample is kept for these.
	for count < limits.Count/10 {
		next := slices.IndexFunc(all, func(m Mutation) bool { return m.Everywhere })
		if next < 0 {
			break
		}
		run := Run{{all[next], choose(all[next])}}
		all, runs = slices.Delete(all, next, next+1), append(runs, run)
		drawn[run[0].Kind], count, spent = drawn[run[0].Kind]+1, count+1, spent+run.Seconds()
	}
	for len(all) > 0 && count < limits.Count {
		kind := slices.MinFunc(all, func(a, b Mutation) int { return drawn[a.Kind] - drawn[b.Kind] }).Kind
		if drawn[kind] >= limits.PerKind {
			break
		}
		next := slices.IndexFunc(all, func(m Mutation) bool { return m.Kind == kind })
		trial := Trial{all[next], choose(all[next])}
		all = slices.Delete(all, next, next+1)

		best, cost := len(runs), Run{trial}.Seconds()
		for i, run := range runs {
			if extra := append(slices.Clip(run), trial).Seconds() - run.Seconds(); extra < cost && !slices.ContainsFunc(run, trial.mayHide) {
				best, cost = i, extra
			}
		}
		// The first few must not use up the time of the rest: half of it is there from the start, and the other half comes with the count.
		if spent+cost > limits.Seconds/2+limits.Seconds/2*(count+1)/limits.Count {
			continue
		}
		if best == len(runs) {
			runs = append(runs, nil)
		}
		runs[best] = append(runs[best], trial)
		drawn[kind], count, spent = drawn[kind]+1, count+1, spent+cost
	}
	return runs
}

// Catch is a finding that a mutation caused.
type Catch struct {
	Profile, Rule, Message string
}

// Credit finds, by Mutation.String, the mutations that the reports of a run show. reports are by profile.
// Where several shared the run, an error goes to the one that it points at first, and only if that one alone would have chosen the profile.
func (r Run) Credit(reports map[string]evidence.Report) map[string]Catch {
	caught := map[string]Catch{}
	for _, profile := range slices.Sorted(maps.Keys(reports)) {
		for _, f := range reports[profile].Findings {
			at := 0
			if len(r) > 1 {
				at = r.blamedBy(f)
			}
			if f.Severity != scenario.Error || at < 0 {
				continue
			}
			_, isChosen := r[at].Profiles[profile]
			if _, isKnown := caught[r[at].String()]; !isKnown && (isChosen || len(r) == 1) {
				caught[r[at].String()] = Catch{profile, f.Rule, f.Message}
			}
		}
	}
	return caught
}

// blamedBy returns the index of the trial that a finding points at, or -1.
func (r Run) blamedBy(f evidence.Finding) int {
	if at := slices.IndexFunc(r, func(t Trial) bool { return t.Host != "" && strings.Contains(f.Target+f.Task+f.Message, t.Host) }); at >= 0 {
		return at
	}
	// Another change may be why a site was not reached.
	if f.Rule == "site-unreached" {
		return -1
	}
	for _, source := range f.Source {
		at := slices.IndexFunc(r, func(t Trial) bool {
			// Every finding in a play names the play, so only a leak points at a change there.
			isLeak := f.Rule == "proxy-leak" || f.Rule == "internal-via-proxy" || f.Rule == "unexpected-proxy-user"
			return t.Host == "" && strings.HasPrefix(source.File, t.Scope) && (isLeak || !t.Leaks)
		})
		if at >= 0 {
			return at
		}
	}
	// A service that was left without its proxy may have no source, but is named after the role that sets it up.
	plain := strings.NewReplacer("-", "", "_", "", ".service", "").Replace
	return slices.IndexFunc(r, func(t Trial) bool {
		role := plain(path.Base(t.Scope))
		return t.Host == "" && strings.HasSuffix(t.Scope, "/") && (role == plain(f.Unit) || role == plain(f.Component))
	})
}
