# For profiles that run all of the preinstall and node roles. These options would load kernel modules, which a container may not.
notes: ["Left out: IPVS and the node-local DNS cache, which need kernel modules."]
ansible:
  vars:
    kube_proxy_mode: iptables
    enable_nodelocaldns: false
    minimal_master_memory_mb: 0
    minimal_node_memory_mb: 0
internet:
  stand_ins:
    - {name: modinfo, nodes: ["*"], file: /usr/sbin/modinfo, answers: [{print_error: module not found, exit: 1}]}
