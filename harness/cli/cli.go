// Package cli is the proxygate command line: flags in, exit status out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/text/redact"
	"github.com/proxygate/proxygate/harness/internal/version"
)

// Run runs the command line and returns its exit status.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	root := &cobra.Command{
		Use:   "proxygate",
		Short: "Test a deploy or an upgrade behind a recording fake proxy",
		Long: `Test a deploy or an upgrade behind a recording fake proxy.

A scenario file describes the nodes and the steps of a deployment. proxygate runs it in a lab: containers that
can reach only a fake proxy and a fake internet. It then checks which programs used the proxy, and that no_proxy works.

The exit status is 0 for a pass, 1 for error findings, 2 for bad input, and 125 if there is no verdict.`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addCommands(root)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	refuseUnknownTopics(root)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitPass
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		exit = &exitError{code: exitUsage, err: err}
		withdrawEarlierVerdicts(cmd, args)
	}
	if exit.err != nil {
		// An error often quotes the argument that caused it.
		_, _ = fmt.Fprintln(stderr, "proxygate:", new(redact.Redactor).Name(exit.err.Error()))
	}
	return exit.code
}

// addCommands lists every command, under its heading in --help.
func addCommands(root *cobra.Command) {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Run a gate:", runCommand(), kubesprayCommand())
	group("Write a scenario:", initCommand(), validateCommand(), schemaCommand())
	group("Work with saved runs:", checkCommand(), coverageCommand(), diffCommand(), learnCommand(), baselineCommand())
	group("Debug in a lab that --keep left up:", lsCommand(), shellCommand(), flowsCommand(), rerunCommand(), downCommand())
	group("Without a lab:", auditCommand(), noproxyCommand(), proxyCommand(), execCommand())
	group("Prepare the container engine:", doctorCommand(), imagesCommand())
}

// refuseUnknownTopics makes a misspelt shell or help topic bad usage. Cobra would print its help and succeed.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		}
	}
}

// flagsOnly refuses arguments, and names the flag that a stray one was probably meant for.
func flagsOnly(flag string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("%s takes no arguments: perhaps you meant %s", cmd.Name(), flag)
		}
		return nil
	}
}
