version: 1
description: >-
  The proxy line is matched as a whole, so removing the proxy leaves the old line in dnf.conf.
nodes:
  - {name: cp1, groups: [control_plane], packages: [dnf]}
ansible:
  vars:
    fault: removed-proxy-stays-in-dnf
    http_proxy: "{{ lab_proxy_url }}"
internet:
  direct: serve
  packages:
    - {repository: "https://rpm.example.test/el9", format: rpm, name: node-tools}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [dnf]
  - name: remove-proxy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [dnf]
    proxy: none
    vars: {http_proxy: ""}
    expect: {settings: absent}
