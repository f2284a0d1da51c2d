description: The bootstrap, containerd and the downloads behind a proxy that asks for a password and intercepts TLS.
nodes:
  - {name: cp1, groups: [kube_control_plane, kube_node, etcd]}
proxy:
  auth: {user: ci, password: open-sesame}
  intercept: true
ansible:
  vars:
    # With the others, these two make the downloads need each of the three proxy variables.
    runc_download_url: http://files.example.test/runc
    crictl_download_url: https://files.intranet.test/crictl.tar.gz
steps:
  - {name: deploy, playbook: cluster.yml, skip_tags: [etcd, preinstall, resolvconf]}
  # https_proxy_cert_file does not reach the runtime, so this pull fails. The finding for that says more than a failed step would,
  # and a pull that never reached the proxy is reported as proxy-unused.
  - {name: pull, run: "/usr/local/bin/crictl pull registry.example.test/probe:deploy || true"}
x-kubespray:
  covers:
    - roles/download/tasks/download_container.yml
    - roles/download/tasks/download_file.yml
  variables: [proxy_env]
  seconds: 40
  absent: [kubeadm, kubelet, kubelet-unit, etcd, control-plane, cluster-clients]
  skip_downloads: ["*"]
  steps:
    deploy: {roles: [bootstrap_os|bootstrap-os, container-engine, download], probes: [pull-intranet, apt]}
