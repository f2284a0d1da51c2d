# What Kubespray intends: who uses the proxy, and who must not have it. The first match wins.

watch: [/etc/kubernetes/addons/cert_manager/*]

components:
  - {name: cert-manager, proxy: allowed, client: go, match: {file: /etc/kubernetes/addons/cert_manager/*}}
  - {name: cert-manager, proxy: allowed, client: go, match: {pod: cert-manager/*}}

  - {name: kubeadm, proxy: forbidden, match: {exe: kubeadm}}
  - {name: kubelet, proxy: forbidden, match: {unit: kubelet.service}}
  - {name: kubelet, proxy: forbidden, match: {file: /etc/kubernetes/kubelet.env}}
  # One match is enough for a component, so this one has the unit alone: a renamed unit is then reported.
  - {name: kubelet-unit, proxy: forbidden, match: {unit: kubelet.service}}
  - {name: etcd, proxy: forbidden, match: {unit: etcd*.service}}
  - {name: etcd, proxy: forbidden, match: {file: /etc/etcd*.env}}
  - {name: control-plane, proxy: forbidden, match: {file: /etc/kubernetes/manifests/*}}
  - {name: control-plane, proxy: forbidden, match: {pod: kube-system/*}}

  - {name: container-runtime, proxy: required, match: {unit: containerd.service}}
  - {name: container-runtime, proxy: required, match: {unit: crio.service}}
  - {name: container-runtime, proxy: required, match: {unit: docker.service}}

  - {name: package-manager, proxy: required, match: {exe: /usr/lib/apt/methods/*}}
  - {name: package-manager, proxy: required, match: {exe: apt*}}
  - {name: package-manager, proxy: required, match: {file: /etc/apt/*}}
  - {name: package-manager, proxy: required, match: {exe: dnf*}}
  - {name: package-manager, proxy: required, match: {exe: yum*}}
  - {name: package-manager, proxy: required, match: {file: /etc/dnf/*}}
  - {name: package-manager, proxy: required, match: {file: /etc/yum*}}
  - {name: package-manager, proxy: required, match: {exe: zypper}}
  - {name: package-manager, proxy: required, match: {file: /etc/sysconfig/proxy}}
  - {name: package-manager, proxy: required, match: {exe: subscription-manager}}
  - {name: package-manager, proxy: required, match: {file: /etc/rhsm/*}}

  - {name: helm, proxy: allowed, match: {exe: helm}}
  - {name: cilium-cli, proxy: allowed, match: {exe: cilium}}

  # The gate adds an entry for each task of the checkout whose module fetches a file or a key.
  - {name: downloads, proxy: required, match: {role: download}}

  # These talk only to the cluster. Python is there for Ansible's health checks.
  - {name: cluster-clients, proxy: forbidden, match: {exe: kubectl}}
  - {name: cluster-clients, proxy: forbidden, match: {exe: calicoctl}}
  - {name: cluster-clients, proxy: forbidden, match: {exe: etcdctl}}
  - {name: cluster-clients, proxy: forbidden, match: {exe: python3, role: etcd}}
  - {name: cluster-clients, proxy: forbidden, match: {exe: python3, role: "kubernetes*"}}
  - {name: cluster-clients, proxy: forbidden, match: {exe: python3, role: "*calico"}}

x-kubespray:
  # An install can succeed even with a useless no_proxy, so these use the settings after each playbook.
  probes:
    - {name: pull-outside, pull: "registry.example.test/probe:{step}"}
    - {name: pull-intranet, pull: "registry.intranet.test/probe:{step}"}
    # Kubespray leaves apt alone when it finds the package lists fresh.
    - {name: apt, run: apt-get update}
