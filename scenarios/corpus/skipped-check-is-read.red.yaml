version: 1
description: >-
  With apt's proxy left to the administrator, the result of a skipped check is read anyway.
nodes:
  - {name: cp1, groups: [control_plane]}
ansible:
  vars:
    fault: skipped-check-is-read
    http_proxy: "{{ lab_proxy_url }}"
    skip_apt_proxy: true
internet:
  packages:
    - {repository: "http://deb.example.test/debian", name: node-tools}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: prepare
    run: echo "Acquire::http::Proxy \"$LAB_PROXY_URL\";" >/etc/apt/apt.conf.d/10site
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [apt]
