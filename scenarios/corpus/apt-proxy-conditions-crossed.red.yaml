version: 1
description: >-
  apt's http line depends on https_proxy and the reverse, so with http_proxy alone apt goes direct.
nodes:
  - {name: cp1, groups: [control_plane], image: debian13}
ansible:
  vars:
    fault: apt-proxy-conditions-crossed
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
