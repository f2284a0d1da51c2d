description: etcd and its events cluster, a member's join, and recover-control-plane.yml after a lost quorum, with a proxy in the nodes' login.
notes: ["etcdctl's stand-in lists the one member only after it was added, and finds the quorum lost. Of Kubernetes, only kubeadm's files are there."]

nodes:
  - {name: cp1, groups: [kube_control_plane, etcd]}
  - {name: cp2, groups: [broken_kube_control_plane, broken_etcd]}

ansible:
  vars:
    etcd_events_cluster_enabled: true
    skip_kubeadm_images: true
    additional_no_proxy: cp2,10.77.0.12 # Kubespray lists only the nodes that are left

x-endpoint: &endpoint '{{env "ETCDCTL_ENDPOINTS"}}/health'

internet:
  stand_ins:
    - {name: kubeadm, nodes: [cp1], file: /usr/local/bin/kubeadm}
    - {name: kubectl, nodes: [cp1], file: /usr/local/bin/kubectl}
    - name: etcdctl
      answers:
        - args: "member add *"
          contact: *endpoint
          write: {'/var/lib/etcd-joined-{{replace ".*:" "" (env "ETCDCTL_ENDPOINTS")}}': ""}
        - args: "member list"
          when: '{{not (exists (print "/var/lib/etcd-joined-" (replace ".*:" "" (env "ETCDCTL_ENDPOINTS"))))}}'
          contact: *endpoint
        - {args: endpoint health, contact: *endpoint, print_error: "a member is unhealthy\nError: unhealthy cluster", exit: 1}

steps:
  - name: control-plane
    node: cp1
    run: |
      echo "controlPlaneEndpoint: $LAB_ADDRESS:6443" >/tmp/cluster.yaml
      kubeadm init --config /tmp/cluster.yaml
      cp /etc/kubernetes/admin.conf /root/.kube/config
  - {name: deploy, playbook: cluster.yml, tags: [etcd, download]}
  - {name: recover, playbook: recover-control-plane.yml, tags: [untagged]}

x-kubespray:
  include: [login-proxy]
  covers: ["roles/etcd/*", "roles/etcd_defaults/*", "roles/etcdctl_etcdutl/*", "roles/recover_control_plane/*", playbooks/install_etcd.yml, playbooks/recover_control_plane.yml, recover-control-plane.yml]
  seconds: 40
  absent: [container-runtime, package-manager, kubelet, kubelet-unit]
  skip_downloads: [calicoctl, calico_crds, cni, containerd, crictl, kubectl, kubelet, nerdctl, runc]
  skip_images: true
  steps:
    deploy: {probes: none}
    recover: {probes: none}
