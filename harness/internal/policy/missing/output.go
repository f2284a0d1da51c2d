package missing

import (
	"regexp"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
)

// NeedProgram is a command that was not found.
const NeedProgram evidence.NeedKind = "program"

// complaints are how apt, dnf, systemctl, curl, the shells, the C library, Go, Python and Ansible say that something is missing.
var complaints = []struct {
	kind evidence.NeedKind
	form *regexp.Regexp
}{
	{evidence.NeedPackage, regexp.MustCompile(`E: (?:Unable to locate package |Package ')([^\s']+)`)},
	{evidence.NeedPackage, regexp.MustCompile(`No match for argument: (\S+)`)},
	{evidence.NeedService, regexp.MustCompile(`Unit (?:file )?([\w@.-]+)\.service (?:not found|does not exist)`)},
	{NeedProgram, regexp.MustCompile(`(?m)(?:^|: )([\w.-]+): (?:command )?not found`)},
	{NeedProgram, regexp.MustCompile(`\[Errno 2\] No such file or directory: b'([\w.-]+)'`)},
	{NeedProgram, regexp.MustCompile(`Failed to find required executable "?([\w.-]+)`)},
	{evidence.NeedFile, regexp.MustCompile(`([^\s'"‘’:]+)['"’]?(?: for reading)?: [Nn]o such file`)},
	{evidence.NeedFile, regexp.MustCompile(`\[Errno 2\] No such file or directory: '([^']+)'`)},
	{evidence.NeedPort, regexp.MustCompile(`Failed to connect to (?:localhost|127\.0\.0\.1) port (\d+)`)},
}

// InOutput lists what a failed script says that it did not find. Unlike an Ansible module, a script tells nothing but its output.
func InOutput(output string) (needs []evidence.Need) {
	for _, complaint := range complaints {
		for _, match := range complaint.form.FindAllStringSubmatch(output, -1) {
			if need := (evidence.Need{Kind: complaint.kind, Name: match[1]}); !slices.Contains(needs, need) {
				needs = append(needs, need)
			}
		}
	}
	return needs
}
