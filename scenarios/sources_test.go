package scenarios_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

var lineMarker = regexp.MustCompile(`# at ([a-z-]+)`)

// markedLines maps each file:line of a project that has a comment "# at NAME" to that name.
func markedLines(dir string) map[string]string {
	GinkgoHelper()
	names := map[string]string{}
	Expect(fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, file))
		for i, line := range strings.Split(string(text), "\n") {
			if found := lineMarker.FindStringSubmatch(line); found != nil {
				names[fmt.Sprintf("%s:%d", file, i+1)] = found[1]
			}
		}
		return err
	})).To(Succeed())
	return names
}

var _ = Describe("An Ansible project", Label("slow", "ansible"), func() {
	DescribeTable("gets findings that end at its lines, and its coverage", func(ctx context.Context, controller string) {
		// The first use builds the image, which takes longer than a command is waited for.
		built, err := exec.CommandContext(ctx, binary, "images", controller).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), string(built))
		const project = "testdata/traced"
		marked := markedLines(project)
		w := &workspace{dir: GinkgoT().TempDir()}
		Expect(os.CopyFS(w.dir, os.DirFS(project))).To(Succeed())
		scenario, err := os.ReadFile(filepath.Join(w.dir, "it.yaml"))
		Expect(err).NotTo(HaveOccurred())
		w.write("it.yaml", strings.Replace(string(scenario), "ansible-debian12", controller, 1))
		session := w.run()
		Expect(session).To(gexec.Exit(1))

		var findings, unreached []string
		for _, f := range w.report().Findings {
			line := f.Rule + ":"
			for _, source := range f.Source {
				line += fmt.Sprintf(" %s(%s)", source.Kind, marked[source.String()])
			}
			findings = append(findings, line)
		}
		Expect(findings).To(ConsistOf(
			"bypass: task(bare-task) play(first-play)",
			"bypass: task(withheld-task) task(withholding-block) play(first-play)",
			"bypass: task(run-step)",
			"proxy-leak: play(leaking-play) task(program-task) variable(proxy-key) variable(site-proxy)",
			"no-proxy-malformed: variable(winning-variable) task(login-lines)",
			"no-proxy-malformed: variable(faulty-fact) variable(passing-variable) template(template-line) task(writing-task)",
			"no-proxy-incomplete: variable(no-proxy-key) task(own-environment) task(proxied-task) play(first-play)",
		))
		coverage := w.report().Coverage
		for _, site := range coverage.Unreached {
			unreached = append(unreached, marked[site.String()]+": "+site.Why)
		}
		Expect(unreached).To(ConsistOf(
			"skipped-task: its condition was false",
			"unrendered-template: its condition was false",
			"unincluded-task: its file was never included",
			"unused-role: its file was never included",
			"hostless-task: no host matched its play",
			"idle-handler: no task notified this handler",
		))
		Expect(coverage).To(having("Sites", 13, "Reached", 7))
		Expect(decodeAll[evidence.Task](w.output("tasks.jsonl"))).To(And(HaveLen(w.saved().Tasks), ContainElement(
			having("Name", "Write the client's settings", "Role", "agent", "Play", "Prepare", "Host", "node1", "Outcome", evidence.TaskSkipped))))

		By("showing the lines around a source, without their secrets")
		Expect(os.ReadFile(w.output("report.html"))).To(ContainSubstring("database_password"))
		expectNowhere(session, []string{"hunter2"}, w.output(""))

		By("judging the saved run alike once the project is gone")
		Expect(os.RemoveAll(filepath.Join(w.dir, "roles"))).To(Succeed())
		again := w.command("check", "proxygate-out")
		Expect(string(again.Out.Contents())).To(And(ContainSubstring("roles/facts/tasks/main.yml:3"), ContainSubstring("reached 7 of 13")))
	},
		Entry("under Ansible 2.10, the oldest", "ansible-debian11"),
		Entry("under Ansible 2.14", "ansible-debian12"),
		Entry("under Ansible 2.19, which templates in a new way", "ansible-debian13"),
	)

	It("has sites whose digests follow edits and not layout, whatever else its folder holds", func() {
		const (
			play  = "- {hosts: all, gather_facts: false, tasks: [{debug: }]}\n"
			tasks = "- name: Fetch\n  get_url: {url: '{{ tool_url }}', dest: /tool}\n"
			vars  = "tool_url: 'http://dl.example.test/{{ version }}'\nversion: 1\nother: 1\n"
		)
		versions := map[string]map[string]string{
			"first":     {},
			"moved":     {"roles/a/tasks/main.yml": "\ufeff# A comment.\r\n- debug:\r\n- name: Fetch\r\n  get_url:\r\n    dest: /tool\r\n    url: \"{{tool_url}}\"\r\n"},
			"unrelated": {"roles/a/defaults/main.yml": vars + "more: 2\n", "roles/b/defaults/main.yml": "version: 7\n"},
			"variable":  {"roles/a/defaults/main.yml": strings.Replace(vars, "version: 1", "version: 2", 1)},
			"edited":    {"roles/a/tasks/main.yml": tasks + "  environment: {}\n"},
			"broken": {
				"roles/b/tasks/main.yml": "- name: [\n", "roles/b/templates/a.j2": "{% if %}", "group_vars/other.yml": "$ANSIBLE_VAULT;1.1;AES256\n3835\n",
				"roles/b/tasks/odd.yml": "- &loop {block: [*loop]}\n- 7\n- {include_vars: 7, vars: [1]}\n- {shell: }\n", "roles/b/meta/main.yml": "dependencies: 7\n",
			},
		}
		scenario := "nodes: [{name: n1}]\nsteps:\n"
		for name := range versions {
			scenario += fmt.Sprintf("  - {name: %[1]s, playbook: %[1]s/site.yml, project: %[1]s, proxy: none}\n", name)
		}
		w := newWorkspace(scenario)
		for name, changed := range versions {
			for _, files := range []map[string]string{{"site.yml": play, "roles/a/tasks/main.yml": tasks, "roles/a/defaults/main.yml": vars}, changed} {
				for file, text := range files {
					w.write(name+"/"+file, text)
				}
			}
		}
		Expect(w.run()).To(gexec.Exit(0))

		sites := map[string]evidence.FoundSite{}
		for _, analysis := range decodeAll[evidence.Analysis](w.output("sites.jsonl")) {
			Expect(analysis).To(having("Error", "", "Sites", ConsistOf(HaveField("ID", "task:roles/a/tasks/main.yml:Fetch"))), analysis.Step)
			sites[analysis.Step] = analysis.Sites[0]
		}
		Expect(sites["moved"].Line).To(Equal(3))
		for _, name := range []string{"moved", "unrelated", "broken"} {
			Expect(sites[name].Digest).To(Equal(sites["first"].Digest), name)
		}
		for _, name := range []string{"variable", "edited"} {
			Expect(sites[name].Digest).NotTo(Or(BeEmpty(), Equal(sites["first"].Digest)), name)
		}
		Expect(w.report().Coverage.Unread).To(ContainElements("roles/b/tasks/main.yml", "roles/b/templates/a.j2", "group_vars/other.yml"))
	})

	It("is told which hosts and tags matched nothing, and has no verdict if all was skipped", func() {
		w := newWorkspace(`nodes: [{name: n1, groups: [workers]}, {name: n2, joins: late}]
ansible: {groups: [empty]}
steps:
  - {name: deploy, playbook: site.yml, tags: [untagged, rare, instal], limit: "all,workrs"}
  - {name: late, run: "true", proxy: none}
`)
		w.write("site.yml", `
- hosts: all:!absent
  gather_facts: false
  tasks:
    - {group_by: {key: "os_{{ family }}"}, when: family is defined}
    - {add_host: {name: extra, groups: added}, when: false}
    - {include_tasks: rare.yml, when: false}
    - {command: "true", when: false, tags: install}
- {hosts: "empty:os_RedHat:added:n2", gather_facts: false, tasks: [{debug: }]}
- {hosts: "wrokers[0]", gather_facts: false, tasks: [{debug: }]}
`)
		w.write("rare.yml", "- {debug: , tags: rare}")
		Expect(w.run()).To(gexec.Exit(125))
		Expect(w.report().Findings).To(ConsistOf(
			having("Rule", "nothing-tested", "Cause", "all-skipped"),
			having("Cause", "unknown-hosts", "Message", ContainSubstring(`"wrokers"`), "Hint", ContainSubstring(`"workers"`), "Source", ConsistOf(HaveField("Line", 10))),
			having("Cause", "unknown-hosts", "Message", ContainSubstring(`"workrs"`)),
			having("Cause", "unknown-tag", "Message", ContainSubstring(`"instal"`)),
		))
	})

	It("finds its roles, variables and files through symbolic links", func() {
		w, shared := newWorkspace(`nodes: [{name: n1}]
ansible: {group_vars: inventory}
steps:
  - {name: deploy, playbook: site.yml, copy: [{from: payload, to: /opt/payload}], proxy: none}
  - {name: check, run: 'test "$(cat /greeting /opt/payload/linked)" = "from afar, via the inventory.copied"'}
`), &workspace{dir: GinkgoT().TempDir()}
		w.write("site.yml", "- {hosts: all, gather_facts: false, roles: [greeter]}")
		shared.write("roles/greeter/tasks/main.yml", `- copy: {dest: /greeting, content: "{{ first | default('') }}, {{ second | default('') }}."}`)
		shared.write("group_vars/all.yml", "first: from afar")
		shared.write("inventory.yml", "second: via the inventory")
		shared.write("file", "copied")
		for link, target := range map[string]string{"roles": "roles", "group_vars": "group_vars", "inventory/all.yml": "inventory.yml", "payload/linked": "file"} {
			Expect(os.MkdirAll(filepath.Dir(filepath.Join(w.dir, link)), 0o755)).To(Succeed())
			Expect(os.Symlink(filepath.Join(shared.dir, target), filepath.Join(w.dir, link))).To(Succeed())
		}
		Expect(w.run()).To(gexec.Exit(0))
		Expect(decodeAll[evidence.Task](w.output("tasks.jsonl"))).To(ConsistOf(HaveField("File", "roles/greeter/tasks/main.yml")))
	})
})
