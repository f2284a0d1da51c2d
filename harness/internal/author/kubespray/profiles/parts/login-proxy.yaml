# Every node's login has the proxy, so a play that does not blank it hands it to kubeadm, kubectl, etcdctl or a health check, which must not have it.
# The exceptions are complete, or the login itself would be a finding.
ansible:
  vars: {gate_login_proxy: true}
x-kubespray:
  every_node:
    login_proxy: {no_proxy: "localhost,127.0.0.1,10.0.0.0/8,cp1,cp2,w1,w2,etcd1,lb.cluster.test,intranet.test,svc,cluster.local"}
