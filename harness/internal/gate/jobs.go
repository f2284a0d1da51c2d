package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

// Job is one scenario of a batch.
type Job struct {
	Scenario *scenario.Scenario
	// File is the scenario's file, if it has one. Command runs this job again by itself.
	File, Command string
	// Change, if set, makes only the findings count that the change brought.
	Change *Change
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
// It sorts the jobs by name first, so that every machine divides them alike, whatever order its shell lists the files in.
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
	sorted := slices.SortedFunc(slices.Values(jobs), func(a, b Job) int { return strings.Compare(a.Scenario.Name, b.Scenario.Name) })
	var mine []Job
	for i, job := range sorted {
		if i%count == index-1 {
			mine = append(mine, job)
		}
	}
	return mine, nil
}
