version: 1
description: >-
  Running again changes nothing and restarts nothing.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
    additional_no_proxy: a.corp.test,b.corp.test,c.corp.test,d.corp.test,e.corp.test,f.corp.test,g.corp.test,h.corp.test
internet:
  images:
    - {name: "registry.example.test/pause:*"}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [runtime]
  - name: again
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [runtime]
    expect: {settings: unchanged, restarts: none}
components:
  - {name: runtime, match: {unit: containerd.service}, proxy: required}
