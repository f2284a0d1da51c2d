version: 1
description: >-
  A pattern cuts the port from the proxy's URL and leaves the scheme in subscription-manager's host name.
nodes:
  - {name: cp1, groups: [control_plane]}
ansible:
  vars:
    fault: proxy-host-keeps-scheme
    http_proxy: "{{ lab_proxy_url }}"
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [subscription]
