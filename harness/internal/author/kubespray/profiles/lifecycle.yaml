description: containerd through a deploy, a change of proxy, its removal and a reset.
nodes:
  - {name: cp1, groups: [kube_control_plane, kube_node, etcd]}
components:
  # A reset makes no request, so only the variables that it hands to crictl show whether its play blanks the login's proxy.
  - {name: crictl, proxy: forbidden, optional: true, match: {exe: crictl}}
steps:
  - name: allow-plain-registry
    run: |
      cat >>/opt/stand-ins/containerd.toml <<'TOML'
      [plugins."io.containerd.grpc.v1.cri".registry.mirrors."registry.example.test:80"]
      endpoint = ["http://registry.example.test:80"]
      TOML
  - name: deploy
    playbook: cluster.yml
    vars: {http_proxy: "{{ lab_proxy_url }}", https_proxy: "{{ lab_proxy_url }}"}
    tags: [validate-container-engine]
    skip_tags: &others [etcd, preinstall, resolvconf]
  - name: change-proxy
    playbook: cluster.yml
    proxy: second
    # One of the two variables must be enough to get a drop-in.
    vars: {https_proxy: "{{ lab_second_proxy_url }}"}
    skip_tags: *others
  # So must the other. The downloads are over HTTPS, and are left out.
  - name: http-only
    playbook: cluster.yml
    vars: {http_proxy: "{{ lab_second_proxy_url }}", proxy_env: "{{ gate_download_env }}"}
    skip_tags: [download, etcd, preinstall, resolvconf]
  - {name: unset-proxy, playbook: cluster.yml, proxy: none, skip_tags: *others, expect: {settings: absent}}
  - name: reset
    playbook: reset.yml
    vars: {reset_confirmation: "yes"}
    # The lab's network is not the node's to flush or restart.
    skip_tags: [bootstrap_os, ip6tables, iptables, network]
    expect: {settings: absent}
x-kubespray:
  include: [login-proxy, plain-registry]
  covers:
    - reset.yml
    - playbooks/reset.yml
    - roles/container-engine/containerd/*
    - roles/container-engine/containerd-common/*
    - roles/container-engine/validate-container-engine/*
    - roles/reset/*
  seconds: 90
  absent: [kubeadm, kubelet, kubelet-unit, etcd, control-plane, cluster-clients]
  steps:
    deploy:
      roles: &roles [bootstrap_os|bootstrap-os, container-engine]
      probes: [pull-outside, pull-intranet, pull-plain, apt]
    change-proxy: {roles: *roles, probes: [pull-outside, apt]}
    http-only: {roles: [container-engine], probes: [pull-plain]}
    # A pull would now go to the second proxy, and that finding would hide one from the step before.
    unset-proxy: {roles: *roles, probes: none}
