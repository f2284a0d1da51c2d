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
  - name: pull
    pull: registry.example.test/probe:deploy
    may_fail: {reason: "https_proxy_cert_file does not reach the runtime, which has a finding of its own"}
x-kubespray:
  covers:
    - roles/download/tasks/download_container.yml
    - roles/download/tasks/download_file.yml
  variables: [proxy_env]
  seconds: 25
  absent: [kubeadm, kubelet, kubelet-unit, etcd, control-plane, cluster-clients]
  skip_downloads: ["*"]
  steps:
    deploy: {roles: [bootstrap_os|bootstrap-os, container-engine, download], probes: [pull-intranet, apt]}
