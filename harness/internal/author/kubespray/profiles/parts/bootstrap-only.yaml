# For profiles that prepare the operating system and stop there.

notes:
  - "Left out: the runtime's service, the downloads, etcd and all of Kubernetes."

ansible:
  vars: {kube_network_plugin: cni}

components:
  # Ansible's dnf module downloads in its own process.
  - {name: package-manager, proxy: required, match: {exe: python3*}}

x-kubespray:
  absent: [container-runtime, downloads, kubeadm, kubelet, kubelet-unit, etcd, control-plane, cluster-clients]
