package scenarios_test

import (
	"io/fs"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("Secrets", Label("slow"), func() {
	// Every secret here has "Zq7" in each of its pieces, and nothing else does.
	const scenario = `
nodes:
  - name: n1
    vars: {ansible_become_password: "Zq7become 'Zq7x\"", db: {login: {api_token: "Zq7deep&Zq7y"}}}
proxy: {auth: {user: ci, password: "Zq7one Zq7two;Zq7three#Zq7four"}}
ansible:
  env: {VAULT_TOKEN: hvs.Zq7env}
  vars: {weak_password: test, raw_proxy: "http://ci:Zq7one Zq7two;Zq7three#Zq7four@proxy.lab.test:3128"}
internet: {files: [{url: "http://dl.example.test/*", text: hello}]}
components: [{name: downloads, match: {exe: curl}, proxy: required}]
steps:
  - {name: deploy, playbook: site.yml}
  - name: smoke
    run: |
      export REGISTRY_PASSWORD='Zq7script;Zq7z'
      set -x
      curl -sv -x "$LAB_PROXY_URL" -u "ci:$REGISTRY_PASSWORD" "http://dl.example.test/tool?X-Amz-Signature=Zq7signed"
      curl -s -x "$LAB_PROXY_URL" "http://missing.example.test/?api_key=Zq7missed"
      . /etc/cut.sh || true
      journalctl --no-pager -u cut.service
`
	const playbook = `
- hosts: all
  gather_facts: false
  tasks:
    - name: "Log in with {{ ansible_become_password }}"
      debug: {msg: "{{ db }} {{ lookup('env', 'VAULT_TOKEN') }} {{ ansible_become_password | b64encode }}"}
    - name: Download with a token that only Ansible knows
      command: "curl -fsS http://dl.example.test/tool?private_token={{ 'wen7qZ' | reverse }}"
      environment: {http_proxy: "{{ lab_proxy_url }}"}
      no_log: true
    - name: Write the proxy unquoted, for a shell, pam_env and systemd to cut
      copy: {dest: "{{ item.dest }}", content: "{{ item.text }}\n"}
      loop:
        - {dest: /etc/cut.sh, text: "http_proxy={{ raw_proxy }}"}
        - {dest: /etc/environment, text: "https_proxy={{ raw_proxy }}"}
        - dest: /etc/systemd/system/cut.service
          text: |
            [Service]
            Environment=ftp_proxy={{ raw_proxy }}
            ExecStartPre=/bin/sh -c 'env; curl -sS http://dl.example.test/direct; true'
            ExecStart=/bin/sleep infinity
    - {name: Start the service, command: systemctl start cut.service}
`

	It("reach neither the output folder nor the terminal, and the run can be judged and repeated", func() {
		w := newWorkspace(scenario)
		w.write("site.yml", playbook)
		summary := filepath.Join(w.dir, "summary.md")
		w.env = []string{"GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY=" + summary}
		sessions := []*gexec.Session{w.run("--verbose", "--keep")}
		lab := w.saved().Lab
		DeferCleanup(func() { w.launch("down", lab).Wait(patience) })
		findings := w.report().Findings
		Expect(findings).To(ContainElement(having("Rule", "bypass", "Unit", "cut.service", "Target", "dl.example.test:80")))

		sessions = append(sessions, w.command("rerun", "--lab", lab, "--verbose", "smoke"), w.command("check", w.output("")))
		for _, session := range sessions {
			Expect(session).To(gexec.Exit(1))
		}
		Expect(w.report().Gaps).To(BeEmpty())
		Expect(w.report().Findings).To(HaveLen(len(findings)))
		Expect(w.flows()).To(ContainElement(having("URL", "http://dl.example.test/tool?private_token=REDACTED", "Status", 200)))

		outputs := map[string]string{}
		sessions = append(sessions, w.command("flows", "--lab", lab), w.command("baseline", w.output("")), w.command("learn", w.output("")))
		for _, session := range sessions {
			outputs[session.Command.Args[1]] = string(session.Out.Contents()) + string(session.Err.Contents())
		}
		read := func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			outputs[entry.Name()] = string(data)
			return err
		}
		Expect(filepath.WalkDir(w.output(""), read)).To(Succeed())
		Expect(filepath.WalkDir(summary, read)).To(Succeed())
		for _, name := range []string{"run", "rerun", "flows", "scenario.yaml", "settings.jsonl", "01-deploy.log", "n1_cut.service.journal.txt"} {
			Expect(outputs).To(HaveKeyWithValue(name, ContainSubstring("REDACTED")))
		}
		for name, text := range outputs {
			Expect(text).NotTo(MatchRegexp(`(?i)zq7(become|x|deep|y|one|two|three|four|env|script|z|signed|missed|new)`), name)
		}
	})
})
