package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
)

func noproxyLintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint [VALUE|-]",
		Short: "Say what is wrong with a no_proxy value, and repair it",
		Long: "Say what is wrong with a no_proxy value, and repair it. The exit status is 1 if the value is malformed.\n" +
			"With -, or with piped input, the value is read from standard input. With no value and no input,\n" +
			"the no_proxy of the environment is checked.",
		Example: "  proxygate noproxy lint \"['localhost', '10.0.0.0/8']\"\n  proxygate noproxy lint",
		RunE: func(cmd *cobra.Command, args []string) error {
			values, err := noproxyValues(cmd, args)
			if err != nil {
				return err
			}
			var out strings.Builder
			if len(values) == 0 {
				out.WriteString("nothing to check: no value was given, and neither no_proxy nor NO_PROXY is set\n")
			}
			var verdict error
			for _, source := range slices.Sorted(maps.Keys(values)) {
				text, malformed := noproxy.Describe(source, values[source])
				out.WriteString(text)
				if malformed {
					verdict = &exitError{code: exitFindings}
				}
			}
			if len(slices.Compact(slices.Sorted(maps.Values(values)))) > 1 {
				out.WriteString("note: the variables differ; Go prefers NO_PROXY, and all other clients no_proxy\n")
			}
			if _, err := io.WriteString(cmd.OutOrStdout(), out.String()); err != nil {
				return noVerdict(err)
			}
			return verdict
		},
	}
	// The usual message would repeat the value, password and all.
	cmd.SetFlagErrorFunc(func(*cobra.Command, error) error {
		return errors.New("noproxy lint has no flags: put -- before a value that starts with a dash")
	})
	return cmd
}

// noproxyValues returns what to lint, by the name of its source.
func noproxyValues(cmd *cobra.Command, args []string) (map[string]string, error) {
	switch {
	case len(args) > 1:
		return nil, fmt.Errorf("noproxy lint takes one value, not %d arguments: put it in quotes", len(args))
	case len(args) == 1 && args[0] != "-":
		return map[string]string{"value": args[0]}, nil
	case len(args) == 1 || isPiped(cmd.InOrStdin()):
		input, err := noproxyInput(cmd, len(args) == 1)
		if err != nil {
			return nil, fmt.Errorf("reading standard input: %w", err)
		}
		// Scripts and CI jobs often have an empty pipe for input without meaning anything by it.
		if len(args) == 1 || len(input) > 0 {
			value := strings.TrimPrefix(string(input), "\ufeff")
			if line, ok := strings.CutSuffix(value, "\n"); ok {
				value = strings.TrimSuffix(line, "\r")
			}
			return map[string]string{"standard input": value}, nil
		}
	}
	env := noproxyEnvironment()
	maps.DeleteFunc(env, func(name, _ string) bool { return !strings.EqualFold(name, "no_proxy") })
	return env, nil
}

func isPiped(stdin io.Reader) bool {
	file, ok := stdin.(*os.File)
	if !ok {
		return true
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}

// noproxyInput reads standard input. Run catches Ctrl-C, so the read must not be the only thing waited for.
func noproxyInput(cmd *cobra.Command, asked bool) ([]byte, error) {
	const limitMiB = 16
	var input bytes.Buffer
	done := make(chan error, 1)
	go func() {
		n, err := input.ReadFrom(io.LimitReader(cmd.InOrStdin(), limitMiB<<20+1))
		if n > limitMiB<<20 {
			err = fmt.Errorf("more than %d MiB, which no variable can hold", limitMiB)
		}
		done <- err
	}()
	var slow <-chan time.Time
	if !asked {
		slow = time.After(2 * time.Second)
	}
	for {
		select {
		case err := <-done:
			return input.Bytes(), err
		case <-slow:
			cmd.PrintErrln("proxygate: waiting for standard input; to check the environment instead, add </dev/null")
		case <-cmd.Context().Done():
			return nil, errors.New("interrupted")
		}
	}
}
