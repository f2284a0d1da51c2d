package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/report"
	"github.com/proxygate/proxygate/harness/internal/report/listing"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/internal/settings"
	"github.com/proxygate/proxygate/harness/scenario"
)

type auditFlags struct {
	root, policy, node string
	internal, watch    []string
	json               bool
}

func auditCommand() *cobra.Command {
	var flags auditFlags
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List and judge the proxy settings of this machine, or of a copied file tree",
		Long: "List the proxy settings of this machine, and check them with the rules about settings. The audit changes\n" +
			"nothing and needs no containers. Run it as root to see every process. With --root it only reads files.",
		Example: "  sudo proxygate audit --internal cluster.local,10.233.0.0/18\n  proxygate audit --root ./node1 --policy upgrade.yaml --json",
		Args:    flagsOnly("--root DIR"),
		RunE:    func(cmd *cobra.Command, _ []string) error { return flags.audit(cmd) },
	}
	cmd.Flags().StringVar(&flags.root, "root", "", "read the file tree under `DIR` instead of this machine")
	cmd.Flags().StringVar(&flags.policy, "policy", "", "take components, internal, watch and rules from this `SCENARIO`")
	cmd.Flags().StringVar(&flags.node, "node", "", "the node's `NAME`, for components that match one (default: the host name)")
	cmd.Flags().StringSliceVar(&flags.internal, "internal", nil, "`HOSTS` that no_proxy must cover: names, addresses and ranges")
	cmd.Flags().StringArrayVar(&flags.watch, "watch", nil, "also read the files that match this absolute `GLOB`")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the report and the settings as JSON")
	return cmd
}

func (f auditFlags) audit(cmd *cobra.Command) error {
	live := !cmd.Flags().Changed("root")
	if err := f.checkTarget(live); err != nil {
		return err
	}
	policy, err := f.loadPolicy()
	if err != nil {
		return err
	}
	snapshot, err := settings.Read(cmd.Context(), settings.Options{
		Root: f.root, Live: live, Watch: policy.Watch, Named: settings.NamedBy(policy.Components),
		Skip: func(pid int) bool { return pid == os.Getpid() },
	})
	if err != nil {
		return noVerdict(err)
	}
	snapshot.Node = cmp.Or(f.node, settings.HostName(f.root, live), "node")
	verdict := rules.Audit(policy, snapshot)

	out := cmd.OutOrStdout()
	if f.json {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(struct {
			evidence.Report
			Settings evidence.Snapshot `json:"settings"`
		}{verdict, snapshot}); err != nil {
			return noVerdict(err)
		}
	} else {
		if err := listing.Write(out, snapshot); err != nil {
			return noVerdict(err)
		}
		report.Terminal(out, verdict, report.TerminalOptions{Color: report.ColorFor(out)})
	}
	return exitFor(verdict.Verdict)
}

func (f auditFlags) checkTarget(live bool) error {
	if live && runtime.GOOS != "linux" {
		return errors.New("only a Linux machine can be audited; give a copy of its files with --root")
	} else if live {
		return nil
	}
	entries, err := os.ReadDir(f.root)
	if err != nil {
		return fmt.Errorf("--root: %w", err)
	}
	// A wrong folder would have no settings, and so would pass.
	for _, entry := range entries {
		switch entry.Name() {
		case "etc", "usr", "lib", "var", "run", "home", "root", "opt", "srv":
			return nil
		}
	}
	if len(f.watch) > 0 {
		return nil
	}
	return fmt.Errorf("--root: %s has no etc folder; name the folder that stands for /", f.root)
}

// loadPolicy leaves out a scenario's nodes: they are the lab's, and this machine need not know their names.
func (f auditFlags) loadPolicy() (*scenario.Scenario, error) {
	policy := &scenario.Scenario{Name: "audit"}
	if from, err := loadPolicy(f.policy); err != nil {
		return nil, err
	} else if from != nil {
		policy.Components, policy.Internal, policy.Watch, policy.Rules = from.Components, from.Internal, from.Watch, from.Rules
	}
	internal, err := internalEntries(f.internal)
	if err != nil {
		return nil, err
	}
	policy.Internal = append(policy.Internal, internal...)
	for _, pattern := range f.watch {
		if _, err := path.Match(pattern, ""); err != nil || !path.IsAbs(pattern) {
			return nil, fmt.Errorf("--watch: %q is not an absolute glob", pattern)
		}
	}
	policy.Watch = append(policy.Watch, f.watch...)
	return policy, nil
}

// internalEntries checks the values of --internal as a scenario's internal entries are checked.
func internalEntries(given []string) ([]string, error) {
	sc := scenario.Scenario{Nodes: []scenario.Node{{Name: "node"}}}
	for _, entry := range given {
		// Lint goes first since it hides the password of a proxy's URL that is given by mistake.
		if result := noproxy.Lint(entry); result.Malformed() {
			return nil, fmt.Errorf("--internal: %s", result.Problems[0].Message)
		}
		if entry = strings.TrimSpace(entry); entry != "" {
			sc.Internal = append(sc.Internal, entry)
		}
	}
	if err := sc.Validate(); err != nil {
		return nil, fmt.Errorf("--internal: %w", err)
	}
	return sc.Internal, nil
}
