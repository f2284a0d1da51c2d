//go:build install && linux

package install_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v4"
)

// runAction runs the shell steps of action.yml as a runner would, on a new engine that first runs prepare.
// It skips the steps that use other actions. values holds the expressions, and gains the steps' outputs and exit statuses.
func runAction(ctx context.Context, dir, temp, prepare string, values map[string]string) (transcript string) {
	GinkgoHelper()
	var action struct {
		Runs struct {
			Steps []struct {
				ID, Run string
				Env     map[string]string
			}
		}
	}
	text, err := os.ReadFile(filepath.Join(checkout, "action.yml"))
	Expect(err).NotTo(HaveOccurred())
	Expect(yaml.Unmarshal(text, &action)).To(Succeed())

	runner := fmt.Sprintf(`
		export PROXYGATE_ENGINE_DIR=%[1]s DOCKER_HOST=unix://%[1]s/docker.sock RUNNER_ARCH=X64 RUNNER_TEMP=%[2]s
		export GITHUB_ACTION_PATH=$CHECKOUT GITHUB_PATH=%[1]s/path GITHUB_OUTPUT=%[1]s/output
		touch "$GITHUB_PATH"; : >"$GITHUB_OUTPUT"
		PATH=$(tr '\n' : <"$GITHUB_PATH")$PATH
		`, folder(), temp)
	DeferCleanup(func(ctx context.Context) { bash(ctx, dir, runner+`"$CHECKOUT/fixtures/engine.sh" stop`) })
	bash(ctx, dir, runner+`"$CHECKOUT/fixtures/engine.sh" start;`+prepare)
	for _, step := range action.Runs.Steps {
		if step.Run == "" {
			continue
		}
		args := []string{}
		for name, expression := range step.Env {
			args = append(args, name+"="+values[strings.Trim(expression, "${} ")])
		}
		printed := bash(ctx, dir, runner+`status=0; env "$@" || status=$?; echo "@status=$status"; sed 's/^/@outputs./' "$GITHUB_OUTPUT"`,
			append(args, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)...)
		for _, told := range regexp.MustCompile(`(?m)^@([^=]+)=(.*)`).FindAllStringSubmatch(printed, -1) {
			values["steps."+step.ID+"."+told[1]] = told[2]
		}
		transcript += printed
	}
	return transcript
}

var _ = Describe("The GitHub action's shell steps", Label("action"), func() {
	It("fail a faulty deploy and pack the images, then pass a clean one on those images in a second job", func(ctx context.Context) {
		dir, temp := workspace(ctx, binary, "debian12"), folder()
		saveImage(ctx, dir)
		bash(ctx, dir, `rm proxygate; mkdir gate
			printf 'version: 1\nnodes: [{name: n1}]\nsteps: [{name: only, run: "true", proxy: none}]\n' >gate/clean.yaml`)

		first := map[string]string{"inputs.args": "run --jobs 2\ninstall*.yaml", "inputs.out": "the reports"}
		runAction(ctx, dir, temp, "docker load --input image.tar", first)
		Expect(first).To(And(HaveKeyWithValue("steps.gate.status", "1"), HaveKeyWithValue("steps.gate.outputs.exit-status", "1")))
		Expect(filepath.Glob(first["steps.gate.outputs.reports"] + "/*/report.html")).To(HaveLen(1))
		Expect(first["steps.pack.outputs.key"]).To(HavePrefix(first["steps.build.outputs.cache-prefix"]))

		second := map[string]string{
			"inputs.args": "run gate/*.yaml", "inputs.out": "out", "steps.restore.outputs.cache-matched-key": first["steps.pack.outputs.key"],
		}
		Expect(runAction(ctx, dir, temp, "", second)).To(And(ContainSubstring("Loaded image"), Not(ContainSubstring("first use only"))))
		Expect(second).To(And(HaveKeyWithValue("steps.gate.status", "0"), HaveKeyWithValue("steps.pack.status", "0"), Not(HaveKey("steps.pack.outputs.key"))))
	})
})
