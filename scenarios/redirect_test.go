package scenarios_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("A recorded redirect", Label("slow", "mirror"), func() {
	download := func(allow, url string) string {
		return fmt.Sprintf(`
nodes: [{name: n1}]
proxy: {allow: [%s]}
internet: {mirror: mirror}
steps:
  - {name: fetch, run: '[ "$(curl -fsSL -x "$LAB_PROXY_URL" %s)" = hello ]'}
`, allow, url)
	}

	It("shows its second host to the allow list and to learn", func() {
		const url = "http://dl.example.test/tool"
		w := newWorkspace(download("dl.example.test, cdn.example.test", url))
		internet := http.NewServeMux()
		internet.Handle("dl.example.test/tool", http.RedirectHandler("http://cdn.example.test/blob?grant=signed-just-now", http.StatusFound))
		internet.HandleFunc("cdn.example.test/blob", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "grant=signed-just-now" {
				fmt.Fprint(w, "hello")
			}
		})
		proxy := w.recordFrom(internet)

		recording := w.run("--record")
		Expect(recording).To(gexec.Exit(0))
		expectNowhere(recording, []string{"signed-just-now"}, w.dir)
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.report().Notes).To(BeEmpty())
		learnt := w.command("learn", "--hosts", w.output(""))
		Expect(string(learnt.Out.Contents())).To(Equal("cdn.example.test:80\ndl.example.test:80\n"))
		Expect(learnt.Err.Contents()).To(BeEmpty())

		w.write("it.yaml", "version: 1"+download("dl.example.test", url))
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ContainElement(having("Rule", "proxy-denied", "Target", "cdn.example.test:80")))
		Expect(proxy.Exchanges()).To(HaveLen(2))
	})

	It("can lead from one intranet host to another that the scenario does not list", func() {
		w := newWorkspace(`
nodes: [{name: n1}]
internal: [corp.test]
internet: {mirror: mirror, files: [{url: "http://files.corp.test/any"}]}
steps:
  - {name: fetch, run: '[ "$(curl -fsSL http://files.corp.test/tool)" = hello ]'}
`)
		intranet := http.NewServeMux()
		intranet.Handle("files.corp.test/tool", http.RedirectHandler("http://storage.corp.test:9000/blob?grant=1", http.StatusFound))
		intranet.HandleFunc("storage.corp.test/blob", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") })
		w.recordFrom(intranet)
		Expect(w.run("--record")).To(gexec.Exit(0))
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.flows()).To(ContainElement(HaveField("Target", "storage.corp.test:9000")))
	})

	It("may be hidden in a mirror of the first release, and the user is told", func() {
		w := newWorkspace(download("dl.example.test", "https://dl.example.test/tool"))
		Expect(os.CopyFS(filepath.Join(w.dir, "mirror"), os.DirFS("../harness/internal/internet/mirror/testdata/v1"))).To(Succeed())
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.report().Notes).To(ContainElement(And(ContainSubstring("proxy.allow"), ContainSubstring("responses for dl.example.test"))))
		Expect(string(w.command("learn", "--hosts", w.output("")).Err.Contents())).To(ContainSubstring("may be incomplete"))
	})
})
