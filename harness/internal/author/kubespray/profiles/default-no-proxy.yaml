description: The no_proxy that Kubespray generates when the inventory adds nothing, with both proxy variables and with http_proxy alone.

nodes:
  - {name: cp1, groups: [kube_control_plane, kube_node, etcd]}

steps:
  - {name: deploy, playbook: cluster.yml, vars: {http_proxy: "{{ lab_proxy_url }}", https_proxy: "{{ lab_proxy_url }}"}}
  # The downloads are over HTTPS, and are left out.
  - {name: http-only, playbook: cluster.yml, vars: {http_proxy: "{{ lab_proxy_url }}", proxy_env: "{{ gate_download_env }}"}, skip_tags: [download]}

x-kubespray:
  skip_intranet: true
  covers: [roles/network_facts/*]
  seconds: 30
  absent: [cluster-clients, control-plane, etcd, kubeadm, kubelet, kubelet-unit, package-manager]
  steps:
    deploy: {roles: [container-engine], probes: [pull-outside]}
    http-only: {roles: [container-engine], probes: none}
