version: 1
description: >-
  The upgrade does not blank the environment, so the proxy of the node's /etc/environment ends up in the manifests.
nodes:
  - {name: cp1, groups: [control_plane], login_proxy: {no_proxy: "localhost,cp1,10.77.0.11,cluster.local"}}
ansible:
  vars:
    fault: login-proxy-reaches-manifests
    http_proxy: "{{ lab_proxy_url }}"
internal: [cluster.local]
steps:
  - name: upgrade
    playbook: ../../fixtures/deployer/upgrade.yml
    tags: [control-plane]
components:
  - {name: control-plane, match: {file: /etc/kubernetes/manifests/*}, proxy: forbidden}
