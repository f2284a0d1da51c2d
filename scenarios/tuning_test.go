package scenarios_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

var _ = DescribeTable("The tuning of Ansible changes nothing that a task does", Label("slow", "tuning"), func(release string) {
	w := newWorkspace(fmt.Sprintf(`
nodes: [{name: n1, image: %s}]
ansible: {image: ansible-%[1]s}
steps:
  - {name: first, playbook: site.yml}
  - {name: again, playbook: site.yml, vars: {word: later}}
  - {name: caches, run: "ls /run/proxygate-compiled/*"}
  - {name: controller-caches, node: controller, run: "ls /root/proxygate/compiled/*"}
`, release))
	w.write("plain.j2", "{% if true %}\n{{ word }}{% endif %}")
	w.write("untrimmed.j2", "#jinja2: trim_blocks: False\n{% if true %}\n{{ word }}{% endif %}")
	w.write("site.yml", `
- hosts: all
  gather_facts: false
  vars: {word: early}
  tasks:
    - name: A filter on constants runs each time
      set_fact: {one: "{{ 1000000000 | random }}"}
    - set_fact: {two: "{{ 1000000000 | random }}"}
    - assert: {that: one != two}

    - name: One text is compiled apart under other options
      template: {src: "{{ item }}.j2", dest: "/tmp/{{ item }}"}
      loop: [plain, untrimmed]
    - shell: wc -l </tmp/plain; wc -l </tmp/untrimmed; cat /tmp/plain
      register: rendered
    - assert: {that: "rendered.stdout_lines == ['0', '1', word]"}

    - name: A fact that changes is read anew
      set_fact: {kept: "{{ word }}", cacheable: true}
    - set_fact: {kept: "{{ word }} twice", cacheable: true}
    - assert: {that: "ansible_facts.kept == word ~ ' twice'"}

    - name: A module has a process of its own, whose environment the kernel shows
      shell: tr '\0' '\n' </proc/$PPID/environ
      environment: {GIVEN: "{{ word }}"}
      register: shown
    - assert: {that: "'GIVEN=' ~ word in shown.stdout_lines"}

    - name: A module finds all its libraries
      setup: {gather_subset: min}
`)
	Expect(w.run()).To(gexec.Exit(0))
},
	Entry("with core 2.10", "debian11"), Entry("with core 2.14", "debian12"), Entry("with core 2.19", "debian13"),
)
