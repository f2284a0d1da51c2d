package supply

import (
	"regexp"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
)

// needProgram is a command that was not found.
const needProgram evidence.NeedKind = "program"

var packageName = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+$`)

// complaints are how apt, dnf, systemctl, the shells and Ansible say that something is missing. A script's output is all there is to go by.
var complaints = []struct {
	kind evidence.NeedKind
	form *regexp.Regexp
}{
	{evidence.NeedPackage, regexp.MustCompile(`E: (?:Unable to locate package |Package ')([^\s']+)`)},
	{evidence.NeedPackage, regexp.MustCompile(`No match for argument: (\S+)`)},
	{evidence.NeedService, regexp.MustCompile(`Unit (?:file )?([\w@.-]+)\.service (?:not found|does not exist)`)},
	{needProgram, regexp.MustCompile(`(?m)(?:^|: )([\w.-]+): (?:command )?not found`)},
	{needProgram, regexp.MustCompile(`\[Errno 2\] No such file or directory: b'([\w.-]+)'`)},
	{needProgram, regexp.MustCompile(`Failed to find required executable "?([\w.-]+)`)},
}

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
			for _, complaint := range complaints {
				for _, match := range complaint.form.FindAllStringSubmatch(failure.Output, -1) {
					needs = append(needs, evidence.Need{Kind: complaint.kind, Name: match[1]})
				}
			}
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
