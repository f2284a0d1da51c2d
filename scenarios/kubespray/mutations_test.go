//go:build kubespray

package kubespray_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/scenarios/kubespray/mutation"
)

// scratch is a clone of Kubespray to change, and the folder for what the gate says of the changes.
type scratch struct {
	dir, out string
	runs     int
}

func setting(name string, otherwise int) int {
	GinkgoHelper()
	value, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(otherwise)))
	Expect(err).NotTo(HaveOccurred(), name)
	return value
}

func (s *scratch) git(args ...string) {
	GinkgoHelper()
	output, err := exec.Command("git", append([]string{"-C", s.dir}, args...)...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(output))
}

// gate makes some changes, runs proxygate kubespray on them, and takes them back.
func (s *scratch) gate(ctx SpecContext, changes []mutation.Mutation, flags ...string) (status int, output string) {
	GinkgoHelper()
	for name, text := range mutation.Apply(os.DirFS(s.dir), changes) {
		Expect(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644)).To(Succeed())
	}
	defer s.git("clean", "--force", "--quiet")
	defer s.git("checkout", "--quiet", ".")
	// The cache of bases belongs to one binary, so a binary that has run the matrix at this commit needs no run at the base.
	cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("PROXYGATE"), proxygate), slices.Concat([]string{"kubespray"}, flags, []string{s.dir})...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	text, _ := cmd.CombinedOutput() // the caller checks the exit status
	Expect(ctx.Err()).NotTo(HaveOccurred())
	return cmd.ProcessState.ExitCode(), string(text)
}

var chosenProfile = regexp.MustCompile(`(?m)^  (\S+) \(about (\d+) s\)`)

func (s *scratch) choose(ctx SpecContext, changes ...mutation.Mutation) mutation.Profiles {
	GinkgoHelper()
	status, output := s.gate(ctx, changes, "--print-profiles")
	Expect(status).To(BeZero(), "%v: %s", changes, output)
	profiles := mutation.Profiles{}
	for _, found := range chosenProfile.FindAllStringSubmatch(output, -1) {
		profiles[found[1]], _ = strconv.Atoi(found[2])
	}
	return profiles
}

// judge runs the gate with no flag but --out, and returns its reports by profile.
func (s *scratch) judge(ctx SpecContext, changes []mutation.Mutation) (status int, reports map[string]evidence.Report) {
	GinkgoHelper()
	s.runs++
	out, started := filepath.Join(s.out, fmt.Sprint("run-", s.runs)), time.Now()
	status, output := s.gate(ctx, changes, "--out", out)
	Expect(os.WriteFile(out+".log", []byte(output), 0o644)).To(Succeed())
	s.record("%s: exit status %d after %s, with %d changes", filepath.Base(out), status, time.Since(started).Round(time.Second), len(changes))
	reports = map[string]evidence.Report{}
	files, _ := filepath.Glob(filepath.Join(out, "*", "report.json"))
	for _, file := range files {
		report := decodeFile[evidence.Report](file)
		reports[cmp.Or(strings.TrimPrefix(strings.TrimPrefix(report.Scenario, "kubespray"), "-"), "quick")] = report
	}
	return status, reports
}

// record shows a line and adds it to results.txt, so that a run which is cut short loses nothing.
func (s *scratch) record(format string, args ...any) {
	GinkgoHelper()
	GinkgoWriter.Printf(format+"\n", args...)
	file, err := os.OpenFile(filepath.Join(s.out, "results.txt"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	Expect(fmt.Fprintf(file, format+"\n", args...)).Error().NotTo(HaveOccurred())
}

func decodeFile[T any](path string) (value T) {
	GinkgoHelper()
	file, err := os.Open(path)
	Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	Expect(json.NewDecoder(file).Decode(&value)).To(Succeed())
	return value
}

// isHarmless reports whether harmless.yaml excuses a change.
func isHarmless() func(mutation.Mutation) bool {
	var patterns []string
	for _, entry := range load[[]struct {
		Patterns []string
		Reason   string
	}]("harmless.yaml") {
		patterns = append(patterns, entry.Patterns...)
	}
	return func(m mutation.Mutation) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, m.String()) })
	}
}

var _ = Describe("The gate with no flags", Label("mutations"), Ordered, ContinueOnFailure, func() {
	var s scratch
	var sites []evidence.FoundSite
	var seed uint64
	isDryRun := os.Getenv("DRY_RUN") != ""

	BeforeAll(func(ctx SpecContext) {
		seed = uint64(setting("SEED", 1))
		s.dir, s.out = GinkgoT().TempDir(), filepath.Join("..", "..", "proxygate-out", "mutations", time.Now().Format("20060102-150405"))
		Expect(os.MkdirAll(s.out, 0o755)).To(Succeed())
		s.git("clone", "--quiet", "--shared", os.Getenv("KUBESPRAY"), ".")
		s.git("checkout", "--quiet", "--detach", load[struct {
			Commit string
			Faults []liveFault
		}]("live.yaml").Commit)
		// The sites are found before the first task runs.
		found := os.Getenv("SITES")
		if found == "" {
			_, output := s.gate(ctx, nil, "--profile", "quick", "--steps", "deploy", "--until", "*", "--out", s.out)
			found = filepath.Join(s.out, "kubespray", "sites.jsonl")
			Expect(found).To(BeARegularFile(), output)
		}
		sites = decodeFile[evidence.Analysis](found).Sites
	})

	It("passes ten harmless changes", Label("harmless"), func(ctx SpecContext) {
		// A change to a site that no profile reaches is an error by design, so these are the sites of the roles that every cluster runs.
		everyday := slices.DeleteFunc(slices.Clone(sites), func(site evidence.FoundSite) bool {
			return !regexp.MustCompile(`^roles/(container-engine/containerd|download|network_facts)/`).MatchString(site.File)
		})
		changes := mutation.Innocent(os.DirFS(s.dir), everyday, seed)
		for _, m := range changes {
			s.record("%s", m)
		}
		s.record("the harmless changes choose %v", s.choose(ctx, changes...))
		Expect(len(changes)).To(BeNumerically(">=", 10))
		if isDryRun {
			Skip("a dry run")
		}
		status, _ := s.judge(ctx, changes)
		Expect(status).To(BeZero(), "see %s", s.out)
	})

	It("catches 95% of the changes that do harm", Label("harmful"), func(ctx SpecContext) {
		all := mutation.Breaking(os.DirFS(s.dir), sites)
		harmful := slices.DeleteFunc(slices.Clone(all), isHarmless())
		only := regexp.MustCompile(os.Getenv("CHANGES"))
		wanted := slices.DeleteFunc(slices.Clone(harmful), func(m mutation.Mutation) bool { return !only.MatchString(m.String()) })
		limits := mutation.Limits{Count: setting("COUNT", 44), PerKind: 10, Seconds: setting("BUDGET", 5000)}
		queue := mutation.Draw(wanted, seed, limits, func(m mutation.Mutation) mutation.Profiles { return s.choose(ctx, m) })
		total := len(slices.Concat(queue...))
		s.record("seed %d: drew %d of %d harmful changes; %d more were generated and are harmless", seed, total, len(harmful), len(all)-len(harmful))
		for _, run := range queue {
			s.record("a run of about %d s:", run.Seconds())
			for _, trial := range run {
				s.record("  %s %v", trial, slices.Sorted(maps.Keys(trial.Profiles)))
			}
		}
		Expect(total).To(BeNumerically(">=", min(limits.Count, len(wanted), 40)), "raise BUDGET")
		if isDryRun {
			Skip("a dry run")
		}
		missed := 0
		for ; len(queue) > 0; queue = queue[1:] {
			run := queue[0]
			_, reports := s.judge(ctx, run.Mutations())
			caught := run.Credit(reports)
			rest := slices.DeleteFunc(slices.Clone(run), func(trial mutation.Trial) bool {
				catch, isCaught := caught[trial.String()]
				if isCaught {
					s.record("caught %s: %s in %s: %s", trial, catch.Rule, catch.Profile, catch.Message)
				}
				return isCaught
			})
			// The others may have hidden these. A change is missed only once it has had a run to itself.
			switch {
			case len(rest) == 0:
			case len(run) == 1:
				missed++
				s.record("MISSED %s", rest[0])
			case len(rest) < len(run):
				queue = append(queue, rest)
			default:
				queue = slices.AppendSeq(queue, slices.Chunk(rest, 1))
			}
		}
		s.record("caught %d of %d", total-missed, total)
		Expect(missed*20).To(BeNumerically("<=", total), "see %s", s.out)
	})
})
