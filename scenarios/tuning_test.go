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
  - {name: caches, run: "ls /dev/shm/proxygate-compiled-*"}
  - {name: controller-caches, node: controller, run: "ls /root/proxygate/compiled/*"}
`, release))
	w.write("plain.j2", "{% if true %}\n{{ word }}{% endif %}")
	w.write("untrimmed.j2", "#jinja2: trim_blocks: False\n{% if true %}\n{{ word }}{% endif %}")
	w.write("outer.j2", "{% set mine = 'local' %}{% import 'macros.j2' as m with context %}{% set after = 'late' %}{% include 'inner.j2' %} {{ m.show() }}")
	w.write("macros.j2", "{% macro show() %}{{ after | default('unset') }}{% endmacro %}")
	w.write("inner.j2", "{{ word }} {{ mine }}")
	w.write("library/late.py", `#!/usr/bin/python
import logging.handlers
import lzma
import typing
from dataclasses import dataclass
from decimal import Decimal
from ansible.module_utils.basic import AnsibleModule
@dataclass
class Point:
    x: int
assert typing.get_type_hints(Point.__init__)["x"] is int
AnsibleModule({}).exit_json(text="%s %s" % (Decimal("0.10") * 3, lzma.decompress(lzma.compress(b"lzma")).decode()))
`)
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

    - name: A lookup in a condition runs once, whether the condition holds or not
      command: "true"
      when: lookup('pipe', 'echo >>/tmp/asked-' ~ word ~ '; echo 1') == '1'
    - set_fact: {never: true}
      when: lookup('pipe', 'echo >>/tmp/asked-' ~ word ~ '; echo 1') == '2'
    - assert: {that: ["lookup('pipe', 'wc -l </tmp/asked-' ~ word) == '2'", never is undefined]}

    - name: A skipped task has its usual result
      command: "false"
      when: word == 'neither'
      register: unrun
    - assert: {that: [unrun is skipped, unrun is not changed]}

    - name: A block's templates are evaluated anew for each of its tasks
      ignore_errors: "{{ lenient | default(false) }}"
      block:
        - set_fact: {lenient: true}
        - assert: {that: false}

    - name: An included template sees the variables of the outer one, and a macro those that were set before its import
      template: {src: outer.j2, dest: /tmp/outer}
    - shell: test "$(cat /tmp/outer)" = "{{ word }} local unset"

    - add_host: {name: "{{ item }}", ansible_host: n1, ansible_python_interpreter: auto_silent}
      loop: [one, two]
    - name: Each host's Python is discovered by itself
      command: "true"
      delegate_to: "{{ item }}"
      delegate_facts: true
      loop: [one, two]
      register: found
    - assert: {that: "found.results | selectattr('ansible_facts', 'defined') | list | length == 2"}

    - name: A project's module can use what is loaded late
      late: {}
      register: late
    - assert: {that: "late.text == '0.30 lzma'"}
`)
	Expect(w.run()).To(gexec.Exit(0))
},
	Entry("with core 2.10", "debian11"), Entry("with core 2.14", "debian12"), Entry("with core 2.19", "debian13"),
)
