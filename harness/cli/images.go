package cli

import (
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/internal/lab/image"
)

func imagesCommand() *cobra.Command {
	var spec image.Spec
	cmd := &cobra.Command{
		Use:   "images [NAME...]",
		Short: "List the built-in images, or build the named ones ahead of a run",
		Long: `List the built-in images, or build the named ones ahead of a run.

A build uses the proxy in Docker's client configuration, or else the one in http_proxy and https_proxy.
It trusts the certificate authorities of this machine and those in SSL_CERT_FILE, and uses your pip index.
The image keeps none of these settings.`,
		Example: `  proxygate images
  proxygate images debian12 ansible-debian12
  proxygate images --packages containerd debian12`,
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return image.Names(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 && (len(spec.Packages) > 0 || spec.Requirements != "") {
				return errors.New("--packages and --requirements need the name of an image")
			}
			for _, spec.Name = range names {
				if err := spec.Validate(); err != nil {
					return err
				}
			}
			e, err := engine.Connect(cmd.Context())
			if err != nil {
				return noVerdict(err)
			}
			defer e.Close()
			if len(names) == 0 {
				return listImages(cmd, e)
			}
			for _, spec.Name = range names {
				built, err := image.Ensure(cmd.Context(), e, spec, cmd.ErrOrStderr())
				if err != nil {
					return noVerdict(err)
				}
				_, _ = fmt.Fprintln(cmd.OutOrStdout(), built.Ref)
			}
			return nil
		},
	}
	cmd.Flags().StringSliceVar(&spec.Packages, "packages", nil, "also install these distribution packages, as a node's \"packages\" key does")
	cmd.Flags().StringVar(&spec.Requirements, "requirements", "", "install this pip requirements `FILE` in a controller image")
	return cmd
}

func listImages(cmd *cobra.Command, e *engine.Engine) error {
	list, err := image.List(cmd.Context(), e)
	if err != nil {
		return noVerdict(err)
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, status := range list {
		state, detail := "built", status.Image.Ref
		if status.Image.ID == "" {
			state, detail = "not built", status.Plan
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", status.Name, state, detail)
	}
	return table.Flush()
}
