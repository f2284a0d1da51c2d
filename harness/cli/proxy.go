package cli

import (
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/standalone"
)

func proxyCommand() *cobra.Command {
	var options standalone.Options
	var quiet bool
	cmd := &cobra.Command{
		Use:   "proxy",
		Short: "Run the recording proxy alone",
		Long: `Run the recording proxy alone, until it is interrupted.

It prints a line for each request. It dials no real host unless --forward is
given, and it ignores the proxy variables of its own environment.`,
		Example: `  proxygate proxy --listen 3128 --forward --out recording
  proxygate proxy --forward --auth 'ci:p@ss' --fault 'host=*.example.test,status=503,count=2'`,
		Args: flagsOnly("--listen ADDR"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The proxy must go on recording when its output is closed, as head(1) does.
			brokenPipe := make(chan os.Signal, 1)
			signal.Notify(brokenPipe, syscall.SIGPIPE)
			defer signal.Stop(brokenPipe)

			live := cmd.OutOrStdout()
			if quiet {
				live = nil
			}
			session, err := standalone.Start(options, live)
			if err != nil {
				return err
			}
			_, _ = io.WriteString(cmd.OutOrStdout(), session.Greeting())
			if err := session.Serve(cmd.Context()); err != nil {
				return noVerdict(err)
			}
			return nil
		},
	}
	addProxyFlags(cmd, &options, "127.0.0.1:3128")
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "do not print a line for each request")
	return cmd
}

func addProxyFlags(cmd *cobra.Command, o *standalone.Options, listen string) {
	flags := cmd.Flags()
	flags.StringVar(&o.Listen, "listen", listen, "listen on `ADDR`; with only a port, listen on loopback; port 0 picks a free port")
	flags.StringVar(&o.Out, "out", "", "write flows.jsonl and flows.har to `DIR`")
	flags.BoolVar(&o.Forward, "forward", false, "dial real hosts, instead of answering 502")
	flags.StringVar(&o.Upstream, "upstream", "", "forward through the proxy at `URL`")
	flags.StringVar(&o.OriginCA, "origin-ca", "", "also trust the CAs in the PEM `FILE` when connecting to servers and to --upstream")
	flags.StringVar(&o.Auth, "auth", "", "require clients to log in with `USER:PASSWORD`")
	flags.BoolVar(&o.Intercept, "intercept", false, "decrypt HTTPS, with certificates from a new CA that is written to ca.pem")
	flags.BoolVar(&o.TLS, "tls", false, "make clients reach the proxy itself over TLS, with a certificate from the same CA")
	flags.StringVar(&o.TLSName, "tls-name", "", "the `HOST` in the certificate of --tls (default: the host of --listen)")
	flags.StringSliceVar(&o.Allow, "allow", nil, "allow only hosts that match these `GLOBS`")
	flags.StringSliceVar(&o.Deny, "deny", nil, "deny hosts that match these `GLOBS`")
	flags.IntSliceVar(&o.ConnectPorts, "connect-ports", nil, "limit CONNECT to these `PORTS`")
	flags.StringArrayVar(&o.Faults, "fault", nil, "inject a `FAULT` made of host=, count=, status=, delay=, throttle=, reset-after= and outage; repeatable")
	flags.DurationVar(&o.StallTimeout, "stall-timeout", 0, "how long a client may take to send a request's headers (default 10s)")
	_ = cmd.MarkFlagDirname("out")
}
