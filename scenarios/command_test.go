package scenarios_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/moby/moby/client"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/evidence"
)

// patience is for a lab on a machine that is busy with other labs.
const patience = 5 * time.Minute

// workspace is a user's folder with a scenario in it, named "it".
type workspace struct {
	dir string
	env []string
}

func newWorkspace(scenario string) *workspace {
	w := &workspace{dir: GinkgoT().TempDir()}
	w.write("it.yaml", "version: 1\n"+scenario)
	return w
}

func (w *workspace) write(name, text string) {
	GinkgoHelper()
	path := filepath.Join(w.dir, name)
	Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
	Expect(os.WriteFile(path, []byte(text), 0o755)).To(Succeed())
}

// start starts the command in the workspace. If the spec ends first, it is interrupted.
func (w *workspace) start(args ...string) *gexec.Session {
	GinkgoHelper()
	session := w.launch(args...)
	DeferCleanup(func() { session.Interrupt().Wait(patience) })
	return session
}

func (w *workspace) launch(args ...string) *gexec.Session {
	GinkgoHelper()
	command := exec.Command(binary, args...)
	command.Dir = w.dir
	command.Env = append(append(os.Environ(), "GITHUB_ACTIONS=", "GITHUB_STEP_SUMMARY="), w.env...)
	session, err := gexec.Start(command, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	return session
}

func (w *workspace) command(args ...string) *gexec.Session {
	GinkgoHelper()
	return w.start(args...).Wait(patience)
}

func (w *workspace) run(flags ...string) *gexec.Session {
	GinkgoHelper()
	return w.command(append([]string{"run", "it.yaml"}, flags...)...)
}

func (w *workspace) output(name string) string {
	return filepath.Join(w.dir, "proxygate-out", "it", name)
}

// decodeAll reads a file of the output folder as one JSON value after another.
func decodeAll[T any](path string) []T {
	GinkgoHelper()
	file, err := os.Open(path)
	Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	var values []T
	for decoder := json.NewDecoder(file); decoder.More(); {
		var value T
		Expect(decoder.Decode(&value)).To(Succeed())
		values = append(values, value)
	}
	return values
}

func (w *workspace) report() evidence.Report {
	return decodeAll[evidence.Report](w.output("report.json"))[0]
}
func (w *workspace) saved() evidence.Run    { return decodeAll[evidence.Run](w.output("run.json"))[0] }
func (w *workspace) flows() []evidence.Flow { return decodeAll[evidence.Flow](w.output("flows.jsonl")) }

// container names one of the containers of the workspace's lab.
func (w *workspace) container(member string) string {
	return "proxygate-" + w.saved().Lab + "-" + member
}

func connect(ctx context.Context) *engine.Engine {
	GinkgoHelper()
	e, err := engine.Connect(ctx)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(e.Close)
	return e
}

// remains lists the containers and volumes that the engine has of a lab.
func remains(ctx context.Context, e *engine.Engine, lab string) []string {
	GinkgoHelper()
	own := client.Filters{}.Add("label", "proxygate.lab="+lab)
	containers, err := e.Client.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: own})
	Expect(err).NotTo(HaveOccurred())
	volumes, err := e.Client.VolumeList(ctx, client.VolumeListOptions{Filters: own})
	Expect(err).NotTo(HaveOccurred())
	var names []string
	for _, c := range containers.Items {
		names = append(names, c.Names...)
	}
	for _, v := range volumes.Items {
		names = append(names, v.Name)
	}
	return names
}

// execIn runs a script in a container behind proxygate's back, and waits for it.
func execIn(ctx context.Context, e *engine.Engine, container, script string) {
	GinkgoHelper()
	created, err := e.Client.ExecCreate(ctx, container, client.ExecCreateOptions{Cmd: []string{"bash", "-ec", script}})
	Expect(err).NotTo(HaveOccurred())
	Expect(e.Client.ExecStart(ctx, created.ID, client.ExecStartOptions{Detach: true})).Error().NotTo(HaveOccurred())
	Eventually(func() (client.ExecInspectResult, error) {
		return e.Client.ExecInspect(ctx, created.ID, client.ExecInspectOptions{})
	}, patience, "100ms").Should(And(HaveField("Running", false), HaveField("PID", Not(BeZero())), HaveField("ExitCode", 0)))
}

// having matches a struct by pairs of a field's name and its value or matcher.
func having(pairs ...any) OmegaMatcher {
	var fields []OmegaMatcher
	for i := 0; i < len(pairs); i += 2 {
		fields = append(fields, HaveField(pairs[i].(string), pairs[i+1]))
	}
	return And(fields...)
}
