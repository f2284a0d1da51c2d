version: 1
description: >-
  Tasks inherit the login's proxy. Its no_proxy has the nodes as a range, which Python does not read, so the health
  check asks the proxy.
nodes:
  - {name: cp1, groups: [control_plane], login_proxy: {no_proxy: "localhost,cp1,10.77.0.0/24,cluster.local"}}
ansible:
  vars:
    fault: login-proxy-reaches-health-check
    http_proxy: "{{ lab_proxy_url }}"
internal: [cluster.local]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [control-plane, peers]
