version: 1
description: A proxied download, a bypass, a malformed template, a skipped download, and a step that stops at a task.
nodes: [{name: n1}]
internet:
  direct: serve
  files:
    - {url: "https://dl.example.test/tool", text: hello}
steps:
  - name: deploy
    playbook: site.yml
    vars: {https_proxy: "{{ lab_proxy_url }}"}
    until: {task: Stop here}
