version: 1
description: >-
  Each of apt's lines depends on its own variable.
nodes:
  - {name: cp1, groups: [control_plane], image: debian13}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
    https_proxy: ""
internet:
  direct: serve
  packages:
    - {repository: "http://deb.example.test/debian", name: node-tools}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [apt]
components:
  - {name: packages, match: {role: apt}, proxy: allowed}
