version: 1
description: >-
  The API's health check runs with the proxy's URLs, so it asks the proxy for a node.
nodes:
  - {name: cp1, groups: [control_plane]}
ansible:
  vars:
    fault: health-check-given-proxy
    http_proxy: "{{ lab_proxy_url }}"
internet:
  files: [{url: "https://dl.example.test/*/agent", text: agent}]
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [download, control-plane, peers]
components:
  - {name: downloads, match: {role: download}, proxy: allowed}
  - {name: control-plane, match: {file: /etc/kubernetes/manifests/*}, proxy: forbidden}
