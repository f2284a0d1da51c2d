# Two control planes, a worker, separate etcd and a load balancer, with a proxy in the nodes' login.

notes: ["Only cp2 has its resolv.conf managed. Left out: container images."]

nodes:
  - {name: cp1, groups: [kube_control_plane]}
  - {name: cp2, groups: [kube_control_plane]}
  - {name: w1, groups: [kube_node]}
  - {name: etcd1, groups: [etcd]}

ansible:
  vars:
    skip_kubeadm_images: true
    # The cluster's DNS is not there. This address refuses at once, and the lab's server is asked next.
    skydns_server: 127.0.0.53

internet:
  stand_ins:
    - {name: calicoctl, nodes: [cp1], file: /usr/local/bin/calicoctl}

steps:
  - name: tools
    run: |
      cd /usr/local/bin
      # Kubespray restarts the static pods with crictl, which comes with the runtime.
      [[ $LAB_NODE != cp* ]] || ln -s /bin/true crictl
      # If an earlier run left this, preinstall calls it. Nothing else in that play would show a proxy.
      [[ $LAB_NODE != cp1 ]] || install /dev/stdin calicoctl.sh <<<$'#!/bin/sh\nETCD_ENDPOINTS=https://etcd1:2379 exec /usr/local/bin/calicoctl "$@"'

x-kubespray:
  include: [container-kernel, load-balancer, login-proxy]
  # The roles that install these fetch them too.
  skip_downloads: [containerd, crictl, nerdctl, runc]
  skip_images: true
  vars:
    resolvconf_mode: "{{ 'host_resolvconf' if inventory_hostname == 'cp2' else 'none' }}"
    # Ansible 2.19 makes None of the empty templates that set these two.
    base: ""
    head: ""
