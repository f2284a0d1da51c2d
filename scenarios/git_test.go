package scenarios_test

import (
	"fmt"
	"net/http/cgi"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

// addRepository makes a repository in a folder of the workspace, in which the file "version" has had two commits.
func (w *workspace) addRepository(folder string) {
	GinkgoHelper()
	inner := &workspace{dir: filepath.Join(w.dir, folder)}
	inner.write("version", "one")
	inner.git("init", "--initial-branch=main")
	inner.git("add", "--all")
	inner.git("commit", "--message=one")
	inner.write("version", "two")
	inner.git("commit", "--all", "--message=two")
}

var _ = Describe("A git repository", Label("slow", "git"), func() {
	const clones = `
  - name: clone
    run: |
      export http_proxy=$LAB_PROXY_URL https_proxy=$LAB_PROXY_URL no_proxy=localhost,127.0.0.1,n1,$LAB_ADDRESS,corp.test
      git clone -q %[1]s whole
      [ "$(cat whole/version) $(git -C whole rev-list --count HEAD)" = "two 2" ]
      git clone -q --depth 1 %[1]s shallow
      [ "$(git -C shallow rev-list --count HEAD)" = 1 ]
      git -C shallow fetch -q --unshallow
      [ "$(git -C shallow show HEAD~:version)" = one ]
`
	It("is cloned and fetched through the proxy or directly, and a bypass is found", func() {
		w := newWorkspace(`
nodes: [{name: n1}]
internal: [corp.test]
internet:
  direct: serve
  git:
    - {url: "https://git.example.test/team/app.git", path: app}
    - {url: "http://git.corp.test:8080/files", path: files, tags: v2.0}
steps:` + fmt.Sprintf(clones, "https://git.example.test/team/app") + `
      git clone -q --branch v2.0 http://git.corp.test:8080/files.git
      [ "$(files/run.sh)" = ran ]
      if git -C whole push -q origin HEAD:pushed; then exit 1; fi
  - {name: forgotten, run: "git -C whole fetch"}
`)
		w.addRepository("app")
		w.write("files/run.sh", "#!/bin/sh\necho ran\n")
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.saved().Steps).To(HaveEach(HaveField("Outcome", evidence.Succeeded)))
		Expect(w.report().Findings).To(ConsistOf(having("Rule", "bypass", "Step", "forgotten", "Exe", ContainSubstring("git-remote-http"))))
	})

	It("is recorded, and then replayed offline", func() {
		w := newWorkspace("nodes: [{name: n1}]\ninternet: {mirror: mirror}\nsteps:" + fmt.Sprintf(clones, "http://git.example.test/app"))
		w.addRepository("origin/app")
		git, err := exec.LookPath("git")
		Expect(err).NotTo(HaveOccurred())
		proxy := w.recordFrom(&cgi.Handler{
			Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + filepath.Join(w.dir, "origin"), "GIT_HTTP_EXPORT_ALL=1"},
		})
		Expect(w.run("--record")).To(gexec.Exit(0))
		recorded := len(proxy.Exchanges())
		Expect(w.run()).To(gexec.Exit(0))
		Expect(proxy.Exchanges()).To(HaveLen(recorded))
	})
})
