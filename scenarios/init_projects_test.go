package scenarios_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// newRoleRepository makes a git repository, named base, of a role that fetches one file.
func newRoleRepository() string {
	GinkgoHelper()
	role := &workspace{dir: filepath.Join(GinkgoT().TempDir(), "base")}
	role.write("meta/main.yml", "dependencies: []\n")
	role.write("tasks/main.yml", "- name: Fetch the banner\n  get_url: {url: 'http://dl.example.test/banner.txt', dest: /etc/banner}\n")
	role.git("init", "--initial-branch=main")
	role.git("add", "--all")
	role.git("commit", "--message=one")
	return role.dir
}

// serveGalaxy answers, as version 3 of Galaxy's API does, for the collection acme.web, which has the role front.
func serveGalaxy(mux *http.ServeMux) {
	GinkgoHelper()
	const tasksFile, tasks = "roles/front/tasks/main.yml", "- command: 'true'\n"
	files := fmt.Sprintf(`{"files": [{"name": %q, "ftype": "file", "chksum_type": "sha256", "chksum_sha256": "%x"}]}`, tasksFile, sha256.Sum256([]byte(tasks)))
	manifest := fmt.Sprintf(`{"collection_info": {"namespace": "acme", "name": "web", "version": "1.0.0", "dependencies": {}},
		"file_manifest_file": {"name": "FILES.json", "chksum_sha256": "%x"}}`, sha256.Sum256([]byte(files)))
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	Expect(archive.AddFS(fstest.MapFS{"MANIFEST.json": {Data: []byte(manifest)}, "FILES.json": {Data: []byte(files)}, tasksFile: {Data: []byte(tasks)}})).To(Succeed())
	Expect(archive.Close()).To(Succeed())
	Expect(zipped.Close()).To(Succeed())

	const collection = "/api/v3/collections/acme/web/"
	for path, body := range map[string]string{
		"/api/{$}":                  `{"available_versions": {"v3": "v3/"}}`,
		collection + "{$}":          `{"updated_at": "2020-01-01T00:00:00Z"}`,
		collection + "versions/{$}": `{"data": [{"version": "1.0.0"}], "links": {"next": null}}`,
		"/acme-web-1.0.0.tar.gz":    packed.String(),
		collection + "versions/1.0.0/": fmt.Sprintf(`{"namespace": {"name": "acme"}, "collection": {"name": "web"}, "version": "1.0.0", "href": "", "metadata": {"dependencies": {}},
			"download_url": "http://galaxy.example.test/acme-web-1.0.0.tar.gz", "artifact": {"sha256": "%x"}}`, sha256.Sum256(packed.Bytes())),
	} {
		mux.HandleFunc("galaxy.example.test"+path, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body) })
	}
}

func (w *workspace) writtenScenario() *scenario.Scenario {
	GinkgoHelper()
	sc, err := scenario.Load(filepath.Join(w.dir, "proxygate.yaml"))
	Expect(err).NotTo(HaveOccurred())
	return sc
}

var _ = Describe("init --run", Label("slow", "init"), func() {
	It("installs local and bundled requirements with no network, and takes an inventory folder", func() {
		w := newProject("required")
		w.replaceIn("requirements.yml", "BASE", "file://"+newRoleRepository())
		Expect(w.initAndRun()).To(gexec.Exit(0))
		sc := w.writtenScenario()
		Expect(sc.Ansible.Inventory).To(Equal("inventory"))
		Expect(sc.Internet.Files).To(ConsistOf(having("URL", "http://dl.example.test/banner.txt"), having("URL", "https://dl.example.test/north/routes.yaml")))
	})

	It("says how to get requirements from Galaxy and a git server, and records them when asked to", func() {
		w := &workspace{dir: GinkgoT().TempDir()}
		w.write("site.yml", "- hosts: all\n  gather_facts: false\n  roles: [acme.base, acme.web.front]\n")
		w.write("requirements.yml", `roles: [{name: acme.base, src: "git+http://git.example.test/base"}]
collections: [{name: acme.web, source: "http://galaxy.example.test/api/"}]
`)
		git, err := exec.LookPath("git")
		Expect(err).NotTo(HaveOccurred())
		mux := http.NewServeMux()
		serveGalaxy(mux)
		mux.Handle("git.example.test/", &cgi.Handler{
			Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(newRoleRepository()), "GIT_HTTP_EXPORT_ALL=1"},
		})
		mux.HandleFunc("dl.example.test/banner.txt", func(http.ResponseWriter, *http.Request) {})
		proxy := w.recordFrom(mux)

		session := w.initAndRun()
		Expect(session).To(gexec.Exit(125))
		Expect(string(session.Out.Contents())).To(ContainSubstring("rm proxygate.yaml && proxygate init --run --record"))
		Expect(proxy.Exchanges()).To(BeEmpty())

		Expect(os.Remove(filepath.Join(w.dir, "proxygate.yaml"))).To(Succeed())
		Expect(w.start("init", "--run", "--record").Wait(4 * patience)).To(gexec.Exit(0))
		recorded := len(proxy.Exchanges())
		Expect(w.command("run", "proxygate.yaml")).To(gexec.Exit(0))
		Expect(proxy.Exchanges()).To(HaveLen(recorded))
	})

	It("adds an RPM repository, its package and an image, with the variables of an INI inventory", func() {
		w := newProject("registry")
		Expect(w.initAndRun()).To(gexec.Exit(0))
		sc := w.writtenScenario()
		Expect(sc.Nodes).To(ConsistOf(having("Name", "b1", "User", "ops")))
		Expect(sc.Internet.Packages).To(ConsistOf(having("Repository", "https://rpm.example.test/edge", "Format", "rpm", "Name", "acme-agent")))
		Expect(sc.Internet.StandIns).To(BeEmpty())
		Expect(sc.Internet.Images).To(ConsistOf(having("Name", HavePrefix("registry.example.test/"))))
		Expect(decodeAll[evidence.Flow](filepath.Join(w.dir, "proxygate-out", sc.Name, "flows.jsonl"))).To(ContainElements(
			having("Target", "rpm.example.test:443", "Route", evidence.Proxied), having("Target", "registry.example.test:443", "Exe", "/usr/bin/skopeo")))
	})
})
