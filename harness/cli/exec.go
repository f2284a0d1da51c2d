package cli

import (
	"cmp"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/standalone"
)

func execCommand() *cobra.Command {
	var options standalone.Options
	var command standalone.Command
	var verbose bool
	cmd := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARG...]",
		Short: "Run one command behind the recording proxy",
		Long: `Run one command with its proxy variables set to a recording proxy. Then print a
summary of what went through the proxy, and exit with the command's status.

The proxy dials no real host unless --forward is given. A connection that
ignores the proxy is not seen: only the lab (proxygate run) can see a bypass.`,
		Example: `  proxygate exec --forward -- ./install.sh
  proxygate exec --forward --intercept --trust --out recording -- ./install.sh`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("exec needs a command: proxygate exec -- COMMAND [ARG...]")
			}
			if command.Trust && !options.Intercept {
				return errors.New("--trust needs --intercept")
			}
			command.Args = args
			command.Stdin, command.Stdout, command.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
			var live io.Writer
			if verbose {
				live = command.Stderr
			}
			session, err := standalone.Start(options, live)
			if err != nil {
				return err
			}
			status, err := session.Exec(command)
			if status == 0 && err == nil {
				return nil
			}
			return &exitError{code: cmp.Or(status, exitNoVerdict), err: err}
		},
	}
	addProxyFlags(cmd, &options, "127.0.0.1:0")
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&command.NoProxy, "no-proxy", "", "the command's no_proxy `VALUE` (default: none)")
	flags.BoolVar(&command.Trust, "trust", false, "make the command trust the CA of --intercept, through SSL_CERT_FILE and similar variables")
	flags.BoolVarP(&verbose, "verbose", "v", false, "print a line for each request on standard error")
	return cmd
}
