package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/author/kubespray"
)

// depthFlags are the flags of proxygate kubespray that say how far it goes.
type depthFlags struct {
	depth, from  string
	scale, reset bool
}

func (f *depthFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.depth, "depth", string(kubespray.Offline),
		fmt.Sprintf("how much to run: %s (the tasks that concern the proxy, with stand-ins for the binaries) or %s (whole playbooks and a live cluster; needs a mirror)", kubespray.Offline, kubespray.Cluster))
	flags.StringVar(&f.from, "from", "", "with --depth cluster, deploy with the older git revision `REV` and then upgrade")
	flags.BoolVar(&f.scale, "scale", false, "add a worker with scale.yml after the other steps")
	flags.BoolVar(&f.reset, "reset", false, "run reset.yml as the last step")
}

// apply copies the flags into the options.
func (f *depthFlags) apply(cmd *cobra.Command, o *kubespray.Options) (err error) {
	o.Depth, o.From, o.AddScale, o.AddReset = kubespray.Depth(f.depth), f.from, f.scale, f.reset
	if o.Depth != kubespray.Offline && o.Depth != kubespray.Cluster {
		return fmt.Errorf("--depth is %s or %s, not %q", kubespray.Offline, kubespray.Cluster, f.depth)
	}
	if f.from == "" && cmd.Flags().Changed("from") {
		return errors.New("--from cannot be empty")
	}
	if o.Mirror, err = cmd.Flags().GetString("mirror"); err != nil {
		return err
	}
	o.Record, err = cmd.Flags().GetBool("record")
	return err
}
