version: 1
description: >-
  apt's proxy is written only if it has none, so a change of proxy never reaches it.
nodes:
  - {name: cp1, groups: [control_plane]}
ansible:
  vars:
    fault: apt-proxy-written-once
    http_proxy: "{{ lab_proxy_url }}"
internet:
  packages:
    - {repository: "http://deb.example.test/debian", name: node-tools}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [apt]
  - name: change-proxy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [apt]
    proxy: second
    vars: {http_proxy: "{{ lab_second_proxy_url }}"}
