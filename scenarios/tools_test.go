package scenarios_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("An everyday tool that the scenario serves as a package", Label("slow", "tools"), func() {
	const scenario = `
nodes: [{name: n1}]
internet:
  direct: serve
  packages: [{repository: "http://deb.example.test", name: unzip, files: {/usr/bin/unzip: "#!/bin/sh\necho generated\n"}}]
steps:
  - name: install
    run: |
      export no_proxy=localhost,127.0.0.1,n1,$LAB_ADDRESS
      # Ansible's cache_valid_time skips the update if the empty lists look fresh.
      [ -n "$(find /var/lib/apt/lists -maxdepth 0 -mtime +1)" ]
      echo 'deb http://deb.example.test/ ./' >>/etc/apt/sources.list
      http_proxy=$LAB_PROXY_URL apt-get update
      %s apt-get install -y unzip
      [ "$(unzip)" = generated ]
      git --version
`
	It("is downloaded, although the image has it", func() {
		Expect(newWorkspace(fmt.Sprintf(scenario, "http_proxy=$LAB_PROXY_URL")).run()).To(gexec.Exit(0))
		w := newWorkspace(fmt.Sprintf(scenario, ""))
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ConsistOf(having("Rule", "bypass", "Target", "deb.example.test:80")))
	})
})
