//go:build bench

package bench_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/proxygate/proxygate/harness/scenario"
)

var molecule = flag.String("molecule", "", "the folder of an environment that has Molecule and Ansible")

func fixture() (sc *scenario.Scenario, names []string, project string) {
	sc = must(scenario.Load("../corpus/upgrade-exports-proxy.green.yaml"))
	for _, node := range sc.Nodes {
		names = append(names, node.Name)
	}
	return sc, names, must(filepath.Abs("../../fixtures/deployer"))
}

// twins gives, for each node, the docker run of a plain copy of it. The copy
// takes over the node's address, as the deploy still needs the lab's proxy.
func (l lab) twins(names []string) map[string][]string {
	runs := map[string][]string{}
	for _, name := range names {
		// The engine blanks these two files in a new container.
		read := func(file string) string { return docker(l.t, "exec", l.container(name), "cat", file) }
		runs[name] = plainRun(l.container(name)+"-plain", l.commit(name), "container:"+l.container(name),
			"--env", "HOSTS="+read("/etc/hosts"), "--env", "RESOLVER="+read("/etc/resolv.conf"))
	}
	return runs
}

// retire frees the nodes' ports for their twins.
func (l lab) retire(names []string) {
	const stop = `systemctl stop $(systemctl list-units --plain --no-legend --state=running '*.service' | cut -d' ' -f1 | grep -Ev '^(systemd|dbus)')`
	each(names, func(name string) { docker(l.t, "exec", l.container(name), "sh", "-c", stop) })
}

func TestObservedDeploy(t *testing.T) {
	sc, names, project := fixture()
	var observed, unobserved []time.Duration
	for range *rounds {
		t.Run("", func(t *testing.T) {
			l := start(t, sc)
			twins := l.twins(names)
			observed = append(observed, timed(func() { l.run(sc.Steps[0]) }))

			l.retire(names)
			docker(t, "exec", l.container("controller"), "sh", "-c", "rm -f /root/.ansible/cp/*")
			each(names, func(name string) {
				t.Cleanup(func() { docker(t, "rm", "--force", "--volumes", l.container(name)+"-plain") })
				docker(t, twins[name]...)
				docker(t, "exec", l.container(name)+"-plain", "sh", "-c", booted)
			})
			unobserved = append(unobserved, timed(func() {
				docker(t, "exec", "--workdir", "/root/proxygate/projects"+project, "--env", "LANG=C.UTF-8", "--env", "ANSIBLE_PIPELINING=true",
					"--env", "ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3", l.container("controller"),
					"ansible-playbook", "--inventory=/root/proxygate/inventory/hosts.yml", "cluster.yml")
			}))
		})
	}
	compare(t, "an observed deploy", observed, "unobserved", unobserved)
}

func TestBesideMolecule(t *testing.T) {
	if *molecule == "" {
		t.Fatal("give -molecule, as make bench-lab does")
	}
	sc, names, project := fixture()
	var ours, theirs []time.Duration
	for range *rounds {
		t.Run("", func(t *testing.T) {
			ours = append(ours, timed(func() {
				l := start(t, sc)
				l.run(sc.Steps...)
				l.close()
			}))

			// Molecule gets its proxy and its network for nothing.
			l := start(t, sc)
			twins := l.twins(names)
			l.retire(names)
			hosts := map[string]map[string]string{}
			for i, name := range names {
				hosts[name] = map[string]string{
					"ansible_docker_host": l.container(name) + "-plain", "ansible_host": fmt.Sprintf("10.77.0.%d", 11+i),
					"run": string(must(json.Marshal(append([]string{"docker"}, twins[name]...)))), "booted": booted,
				}
			}
			command := exec.Command(filepath.Join(*molecule, "bin", "molecule"), "test")
			command.Env = append(os.Environ(), "PATH="+filepath.Join(*molecule, "bin")+":"+os.Getenv("PATH"), "LANG=C.UTF-8",
				"DEPLOYER="+project, "HOST_VARS="+string(must(json.Marshal(hosts))), "MOLECULE_EPHEMERAL_DIRECTORY="+t.TempDir())
			theirs = append(theirs, timed(func() {
				if output, err := command.CombinedOutput(); err != nil {
					t.Fatalf("%v\n%s", err, output)
				}
			}))
		})
	}
	if !t.Failed() {
		compare(t, "deploy and upgrade, from nothing to nothing", ours, "Molecule", theirs)
	}
}
