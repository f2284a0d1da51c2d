package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"
)

// incidentalFlags are left out of the command that reproduces a run, since they do not change its findings.
// --pause-after is among them, because rerun may have found a fault in a later step.
var incidentalFlags = []string{"out", "jobs", "shard", "verbose", "keep", "pause-after"}

// commandLine is the shell command that runs cmd again on args. Its secrets are masked when the run is saved.
func commandLine(cmd *cobra.Command, args ...string) string {
	return commandLineWith(cmd, func(string) bool { return true }, args...)
}

// commandLineWith is commandLine with only the flags whose names keep accepts.
func commandLineWith(cmd *cobra.Command, keep func(flag string) bool, args ...string) string {
	words := strings.Fields(cmd.CommandPath())
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch list, repeated := flag.Value.(pflag.SliceValue); {
		case slices.Contains(incidentalFlags, flag.Name) || !keep(flag.Name):
		case repeated:
			for _, value := range list.GetSlice() {
				words = append(words, "--"+flag.Name, shellQuote(value))
			}
		case flag.NoOptDefVal == "":
			words = append(words, "--"+flag.Name, shellQuote(flag.Value.String()))
		case flag.NoOptDefVal == flag.Value.String():
			words = append(words, "--"+flag.Name)
		default:
			words = append(words, "--"+flag.Name+"="+shellQuote(flag.Value.String()))
		}
	})
	for _, arg := range args {
		words = append(words, shellQuote(arg))
	}
	return strings.Join(words, " ")
}

// shellQuote quotes a word for Bash. That fails only for a NUL byte, which no argument can hold.
func shellQuote(word string) string {
	quoted, _ := syntax.Quote(word, syntax.LangBash)
	return quoted
}
