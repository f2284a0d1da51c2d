version: 1
description: >-
  dnf's one proxy is taken from http_proxy alone, and only https_proxy is set.
nodes:
  - {name: cp1, groups: [control_plane], packages: [dnf]}
ansible:
  vars:
    fault: dnf-ignores-https-proxy
    https_proxy: "{{ lab_proxy_url }}"
internet:
  direct: serve
  packages:
    - {repository: "https://rpm.example.test/el9", format: rpm, name: node-tools}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [dnf]
components:
  - {name: packages, match: {role: dnf}, proxy: allowed}
