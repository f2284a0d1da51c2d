version: 1
description: >-
  no_proxy is joined by spaces, so nothing matches and a pull from the cluster's own registry goes to the proxy.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
ansible:
  vars:
    fault: no-proxy-joined-by-spaces
    http_proxy: "{{ lab_proxy_url }}"
internet:
  images:
    - {name: "registry.example.test/pause:*"}
    - {name: "registry.cluster.local/app:1"}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [runtime]
  - name: probe
    pull: registry.cluster.local/app:1
components:
  - {name: runtime, match: {unit: containerd.service}, proxy: required}
