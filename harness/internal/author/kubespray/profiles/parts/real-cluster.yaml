# What --depth cluster runs in place of a profile. It fits Kubespray to nodes that are containers on a small machine.

notes:
  - "Left out: a second control plane, and so its join."
  - >-
    The system packages that Kubespray installs are empty stand-ins; those that a cluster needs are in the nodes' image.
    A guard in front of runc keeps privileged pods from the host's sysctls and devices.

ansible:
  # The user's variables win over these.
  vars:
    container_manager: containerd
    etcd_deployment_type: host
    kube_network_plugin: cni
    kube_proxy_mode: iptables
    enable_nodelocaldns: false
    enable_dns_autoscaler: false
    # With one control plane, leader election only slows each restart, and makes components exit when the machine is busy.
    kube_kubeadm_controller_extra_args: {leader-elect: "false"}
    kube_kubeadm_scheduler_extra_args: {leader-elect: "false"}
    # The nodes share the host's disk, so kubelet must not act on how full it is.
    kubelet_config_extra_args: {imageGCHighThresholdPercent: 100}
    eviction_hard: {memory.available: 100Mi, nodefs.available: 0%, imagefs.available: 0%}

x-kubespray:
  include: [whole-playbooks]
  every_node:
    # These are real, because Kubespray or Kubernetes calls them. The rest are served empty.
    packages: [bash-completion, conntrack, e2fsprogs, ethtool, ipset, kmod, libseccomp2, openssl, socat, unzip]
  vars:
    # The kernel, its swap and its connection table are the host's.
    kube_proxy_conntrack_max_per_core: 0
    kubelet_fail_swap_on: false
    kubelet_swap_behavior: NoSwap
    kubelet_fail_cgroup_v1: false
    containerd_disable_apparmor: true
    kubeadm_ignore_preflight_errors: [SystemVerification, Swap, NumCPU]
    reset_restart_network: false
    # No real secret is here, and a failed download should say why.
    unsafe_show_logs: true
