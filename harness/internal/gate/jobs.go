package gate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Job is one scenario of a batch.
type Job struct {
	Scenario *scenario.Scenario
	// File is the scenario's file, if it has one. Command runs this job again by itself.
	File, Command string
	// Change, if set, makes only the findings count that the change brought.
	Change *Change
	// CountsAll makes old findings count too, in a job of a Plan. Its Change then only tells which proxy sites must be reached.
	CountsAll bool
	// IsCommit says that the job tests a commit that a later change may have as its base, so its findings are worth caching.
	IsCommit bool
	// Seconds is roughly how long the job takes, if that is known.
	Seconds int

	// pending is what the saved run says of its base before the two are compared.
	pending evidence.Base
}

// LoadJobs reads scenario files, and reports the mistakes in all of them at once. command gives a file's Job.Command.
func LoadJobs(paths []string, command func(path string) string) ([]Job, error) {
	var jobs []Job
	var errs []error
	named := map[string]string{}
	for _, path := range paths {
		sc, err := scenario.Load(path)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if other, taken := named[sc.Name]; taken {
			errs = append(errs, fmt.Errorf("%s and %s are both named %q and would share an output folder: give one of them another name", other, path, sc.Name))
		}
		named[sc.Name] = path
		jobs = append(jobs, Job{Scenario: sc, File: path, Command: command(path)})
	}
	return jobs, errors.Join(errs...)
}

// Shard returns part I of N of the jobs, for a shard written as "I/N", and all of them for "".
// The parts take about equally long. Every machine divides the jobs alike, whatever order its shell lists the files in.
func Shard(jobs []Job, shard string) ([]Job, error) {
	if shard == "" {
		return jobs, nil
	}
	var index, count int
	if _, err := fmt.Sscanf(shard+"\n", "%d/%d\n", &index, &count); err != nil || index < 1 || index > count {
		return nil, fmt.Errorf("--shard %s: want I/N with I from 1 to N, such as 2/4", shard)
	}
	if index > len(jobs) {
		return nil, fmt.Errorf("--shard %s would run nothing: there are only %d scenarios", shard, len(jobs))
	}
	var mine []Job
	loads := make([]int, min(count, len(jobs)))
	for _, job := range LongestFirst(jobs) {
		lightest := slices.Index(loads, slices.Min(loads))
		loads[lightest] += max(job.Seconds, 1)
		if lightest == index-1 {
			mine = append(mine, job)
		}
	}
	return mine, nil
}

// LongestFirst orders jobs so that no long one is left to run alone at the end. Those of equal length go by name.
func LongestFirst(jobs []Job) []Job {
	return slices.SortedFunc(slices.Values(jobs), func(a, b Job) int {
		return cmp.Or(b.Seconds-a.Seconds, strings.Compare(a.Scenario.Name, b.Scenario.Name))
	})
}
