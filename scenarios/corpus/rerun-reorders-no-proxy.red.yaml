version: 1
description: >-
  no_proxy goes through a Python set, whose order changes from run to run, so running again rewrites the drop-in and
  restarts containerd.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
ansible:
  vars:
    fault: rerun-reorders-no-proxy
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
