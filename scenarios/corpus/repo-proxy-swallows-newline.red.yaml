version: 1
description: >-
  A block tag swallows the newline after the repository's proxy, which glues the next option to the URL.
nodes:
  - {name: cp1, groups: [control_plane], packages: [dnf]}
ansible:
  vars:
    fault: repo-proxy-swallows-newline
    http_proxy: "{{ lab_proxy_url }}"
internet:
  packages:
    - {repository: "https://rpm.example.test/el9", format: rpm, name: node-tools}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [dnf]
