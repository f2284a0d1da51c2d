package gate

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/shell"

	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Withdraw removes the reports of an earlier run of a scenario from the folder out, so that nobody takes its verdict
// for that of a new run which never gets one. The earlier evidence stays until a new run replaces it.
func Withdraw(out, name string) {
	if name == filepath.Base(name) && filepath.IsLocal(name) {
		// A folder that is busy or cannot be written stops the new run too, and is reported then.
		_ = rundir.RemoveReports(filepath.Join(out, name))
	}
}

// WithdrawAllOf is Withdraw for every run in out whose command starts with the given words.
func WithdrawAllOf(out, command string) {
	entries, _ := os.ReadDir(out)
	for _, entry := range entries {
		if strings.HasPrefix(rundir.Command(filepath.Join(out, entry.Name())), command+" ") {
			Withdraw(out, entry.Name())
		}
	}
}

// WithdrawFile is Withdraw for a scenario file, which may be invalid or missing.
func WithdrawFile(out, path string) {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	// A pipe has been read already, and opening it again could block.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if sc, err := scenario.Load(path); err == nil {
			Withdraw(out, sc.Name)
			return
		}
		name = cmp.Or(declaredName(path), name)
	}
	Withdraw(out, name)
	// The mistake may be in the name itself. The command of an earlier run ends with the file that it ran.
	wanted, _ := filepath.Abs(path)
	entries, _ := os.ReadDir(out)
	for _, entry := range entries {
		words, _ := shell.Fields(rundir.Command(filepath.Join(out, entry.Name())), func(string) string { return "" })
		if len(words) == 0 {
			continue
		}
		if ran, _ := filepath.Abs(words[len(words)-1]); ran == wanted {
			Withdraw(out, entry.Name())
		}
	}
}

// declaredName returns the name in a file that is YAML, even if it is not a valid scenario.
func declaredName(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	var head struct{ Name string }
	_ = yaml.NewDecoder(io.LimitReader(file, 1<<20)).Decode(&head)
	return head.Name
}
