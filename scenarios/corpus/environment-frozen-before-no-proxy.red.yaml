version: 1
description: >-
  The tasks' environment is stored before no_proxy is generated, so a chart installer sends its API call to the proxy.
nodes:
  - {name: cp1, groups: [control_plane]}
ansible:
  vars:
    fault: environment-frozen-before-no-proxy
    http_proxy: "{{ lab_proxy_url }}"
internet:
  files:
    - {url: "https://charts.example.test/dns.tgz", text: chart}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [control-plane, addons]
