version: 1
description: >-
  The environment is worked out when a task needs it.
nodes:
  - {name: cp1, groups: [control_plane]}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
internet:
  files:
    - {url: "https://charts.example.test/dns.tgz", text: chart}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [control-plane, addons]
