package cli

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

func lsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ls",
		Short: "List the labs on the container engine",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withLabs(cmd, func(_ *engine.Engine, labs []lab.Summary) error {
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				_, _ = fmt.Fprintln(table, "LAB\tSCENARIO\tSTATE\tAGE\tNODES")
				for _, s := range labs {
					_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
						s.ID, plain.Line(s.Scenario), s.State, time.Since(s.Created).Truncate(time.Second), strings.Join(s.Members, ","))
				}
				return table.Flush()
			})
		},
	}
}

func downCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "down [LAB...]",
		Short: "Remove labs",
		Long:  "Remove the named labs, each given by its id or its scenario's name. With no name, remove the only kept lab.\nOutput folders are not removed.",
		RunE: func(cmd *cobra.Command, names []string) error {
			if all && len(names) > 0 {
				return errors.New("give either --all or the labs to remove, not both")
			}
			return withLabs(cmd, func(e *engine.Engine, labs []lab.Summary) error {
				doomed, err := lab.PickIdle(labs, names, all)
				if err != nil {
					return err
				}
				for _, s := range doomed {
					if err := lab.Remove(cmd.Context(), e, s.ID); err != nil {
						return err
					}
					_, _ = fmt.Fprintf(cmd.OutOrStdout(), "removed lab %s (%s)\n", s.ID, plain.Line(s.Scenario))
				}
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "remove every lab that no running command is using")
	return cmd
}

// withLabs calls use with the engine's labs. An error counts as trouble with the engine, unless it is a lab.InputError.
func withLabs(cmd *cobra.Command, use func(*engine.Engine, []lab.Summary) error) error {
	e, err := engine.Connect(cmd.Context())
	if err != nil {
		return noVerdict(err)
	}
	defer e.Close()
	labs, err := lab.List(cmd.Context(), e)
	if err == nil {
		err = use(e, labs)
	}
	_, settled := errors.AsType[*exitError](err)
	if _, input := errors.AsType[lab.InputError](err); err == nil || input || settled {
		return err
	}
	return noVerdict(err)
}

// labFlag is the lab that a command acts on.
type labFlag struct{ name string }

func (f *labFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "lab", "", "the `LAB` to use if there are several, by its id or its scenario's name")
}

func (f *labFlag) visit(cmd *cobra.Command, use func(*lab.Visit) error) error {
	return withLabs(cmd, func(e *engine.Engine, labs []lab.Summary) error {
		picked, err := lab.Pick(labs, f.name)
		if err != nil {
			return err
		}
		visit, err := lab.Open(cmd.Context(), e, picked)
		if err != nil {
			return err
		}
		defer visit.Close()
		return use(visit)
	})
}
