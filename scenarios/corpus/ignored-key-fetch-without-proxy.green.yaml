version: 1
description: >-
  The clean-up task fetches the old key through the proxy.
nodes:
  - {name: cp1, groups: [control_plane]}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
    apt_old_key: https://keys.example.test/old.asc
internet:
  files:
    - {url: "https://keys.example.test/old.asc", text: key}
  packages:
    - {repository: "http://deb.example.test/debian", name: node-tools}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [apt]
components:
  - {name: packages, match: {role: apt}, proxy: allowed}
