version: 1
description: >-
  The upgrade exports the proxy to every task, so the control plane's manifests get it.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
  - {name: w1, groups: [workers], packages: [containerd]}
ansible:
  vars:
    fault: upgrade-exports-proxy
    http_proxy: "{{ lab_proxy_url }}"
internet:
  direct: serve
  files:
    - {url: "https://dl.example.test/*/agent", text: agent}
  images:
    - {name: "registry.example.test/pause:*"}
  packages:
    - {repository: "http://deb.example.test/debian", name: node-tools}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
  - name: upgrade
    playbook: ../../fixtures/deployer/upgrade.yml
components:
  - {name: runtime, match: {unit: containerd.service}, proxy: required}
  - {name: downloads, match: {role: download}, proxy: allowed}
  - {name: packages, match: {role: apt}, proxy: allowed}
  - {name: control-plane, match: {file: /etc/kubernetes/manifests/*}, proxy: forbidden}
