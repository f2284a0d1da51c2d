package cli

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

func coverageCommand() *cobra.Command {
	var asJSON bool
	var least float64
	cmd := &cobra.Command{
		Use:   "coverage DIR...",
		Short: "Show which proxy sites of an Ansible project the saved runs reached",
		Long: `Merge the coverage of every run in the given folders, and list the proxy sites that none of them reached.
A proxy site is a task that can reach the network, or a task, play or template that uses a proxy variable.`,
		Args:              folderArgs(1, 0),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if inRange := least >= 0 && least <= 100; !inRange {
				return fmt.Errorf("--min %v: want a percentage from 0 to 100", least)
			}
			merged, whole, err := coverageOf(cmd, dirs)
			if err != nil {
				return err
			}
			if err := printCoverage(cmd, merged, asJSON); err != nil {
				return noVerdict(err)
			}
			switch unparsed := rules.UnparsedSiteFiles(&merged); {
			case float64(merged.Reached*100) < least*float64(merged.Sites):
				return &exitError{code: exitFindings, err: fmt.Errorf("the coverage of %s is below --min %v", percentage(merged), least)}
			case least > 0 && !whole:
				return noVerdict(errors.New("--min cannot be confirmed, because a run whose coverage is unknown may have further proxy sites"))
			case least > 0 && len(unparsed) > 0:
				return noVerdict(fmt.Errorf("--min cannot be confirmed, because %s could not be parsed and may have further proxy sites", plain.Line(phrase.List(unparsed))))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, in the form of the coverage in report.json")
	cmd.Flags().Float64Var(&least, "min", 0, "exit with status 1 if less than this `PERCENT` of the sites were reached")
	return cmd
}

// coverageOf merges the coverage of the runs in dirs. whole is false if that of some run is unknown.
func coverageOf(cmd *cobra.Command, dirs []string) (merged evidence.Coverage, whole bool, err error) {
	runs, err := openRuns(dirs...)
	if err != nil {
		return merged, false, err
	}
	var parts []evidence.Coverage
	whole = true
	for _, saved := range runs {
		judged := gate.Policy{}.Judge(saved)
		if judged.Coverage != nil {
			parts = append(parts, *judged.Coverage)
		} else if judged.CoverageUnknown != "" {
			whole = false
			cmd.PrintErrln(plain.Line(fmt.Sprintf("proxygate: the coverage of the run in %s is unknown: %s", saved.Dir, judged.CoverageUnknown)))
		}
	}
	warnOfShortRuns(cmd, runs)
	if len(parts) == 0 {
		return merged, false, noVerdict(errors.New("coverage is unknown: none of the runs has analysed an Ansible project"))
	}
	return rules.MergeCoverage(parts...), whole, nil
}

func printCoverage(cmd *cobra.Command, c evidence.Coverage, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(c)
	}
	var text []byte
	for _, site := range c.Unreached {
		text = fmt.Appendln(text, plain.Line(fmt.Sprintf("%s: %s: %s", site, phrase.Join(" ", string(site.Kind), site.Name), site.Why)))
	}
	for _, file := range c.Unread {
		text = fmt.Appendln(text, plain.Line(file+": could not be parsed, so its sites are not counted"))
	}
	text = fmt.Appendf(text, "reached %d of %s (%s)\n", c.Reached, phrase.Count(c.Sites, "proxy site"), percentage(c))
	_, err := cmd.OutOrStdout().Write(text)
	return err
}

// percentage rounds down, so that a figure below --min is never shown as equal to it.
func percentage(c evidence.Coverage) string {
	if c.Sites == 0 {
		return "100%"
	}
	return fmt.Sprintf("%v%%", float64(c.Reached*1000/c.Sites)/10)
}
