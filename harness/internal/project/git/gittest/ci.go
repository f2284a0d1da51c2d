package gittest

import (
	"os"
	"strings"
)

// LeaveCI hides the variables of the CI job that may be running a test, so that the test is not taken for part of a pull request.
func LeaveCI(t interface{ Setenv(key, value string) }) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GITHUB_") || strings.HasPrefix(name, "CI_") {
			t.Setenv(name, "")
		}
	}
}
