package supply

import (
	"path"
	"regexp"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/missing"
)

var packageName = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+$`)

// needsOf lists what the failed tasks and scripts were looking for, in order.
// It leaves out a file that an earlier task would have written, had that task not failed.
func needsOf(run evidence.Run, tasks []evidence.Task) (needs []evidence.Need) {
	var unwritten []string
	for _, step := range run.Steps {
		if step.Outcome.Successful() {
			continue
		}
		for _, task := range tasks {
			if task.Step != step.Name || task.Outcome != evidence.TaskFailed {
				continue
			}
			for _, need := range task.Needs {
				if need.Kind != evidence.NeedFile || !slices.Contains(unwritten, need.Name) {
					needs = append(needs, need)
				}
			}
			unwritten = append(unwritten, task.Paths...)
		}
		for _, failure := range step.Failures {
			// Only the script knows the folder that a relative path starts from.
			needs = append(needs, slices.DeleteFunc(missing.InOutput(failure.Output), func(need evidence.Need) bool {
				return need.Kind == evidence.NeedFile && (!path.IsAbs(need.Name) || slices.Contains(unwritten, need.Name))
			})...)
		}
	}
	return needs
}

func namesOf(needs []evidence.Need, kind evidence.NeedKind) (names []string) {
	for _, need := range needs {
		if need.Kind == kind && !slices.Contains(names, need.Name) {
			names = append(names, need.Name)
		}
	}
	return names
}
