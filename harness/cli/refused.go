package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/proxygate/proxygate/harness/internal/gate"
)

// withdrawEarlierVerdicts removes the reports that a refused command would have replaced,
// so that a CI job does not publish an earlier run's verdict as this one's.
func withdrawEarlierVerdicts(cmd *cobra.Command, args []string) {
	switch cmd.Name() {
	case "run":
		flags := parseLeniently(cmd, args)
		// The first word is the command's name.
		for _, path := range flags.Args()[min(1, flags.NArg()):] {
			gate.WithdrawFile(flags.Lookup("out").Value.String(), path)
		}
	case "kubespray":
		withdrawProfiles(cmd, parseLeniently(cmd, args))
	}
}

// parseLeniently reads a command line to its end, accepting any value and skipping unknown flags.
// Cobra stops at the first mistake, which may come before --out or a scenario's file.
func parseLeniently(cmd *cobra.Command, args []string) *pflag.FlagSet {
	flags := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "profile" {
			flags.StringSlice(flag.Name, nil, "")
			return
		}
		flags.StringP(flag.Name, flag.Shorthand, flag.DefValue, "")
		flags.Lookup(flag.Name).NoOptDefVal = flag.NoOptDefVal
	})
	// pflag takes the word after an unknown flag for its value, though it may be a scenario's file. A switch in between prevents that.
	flags.Bool("separator", false, "")
	var separated []string
	for _, arg := range args {
		separated = append(separated, arg)
		name := strings.TrimLeft(arg, "-")
		if name != arg && name != "" && flags.Lookup(name) == nil && (len(name) > 1 || flags.ShorthandLookup(name) == nil) {
			separated = append(separated, "--separator")
		}
	}
	_ = flags.Parse(separated) // what can still go wrong is a last flag with no value
	return flags
}
