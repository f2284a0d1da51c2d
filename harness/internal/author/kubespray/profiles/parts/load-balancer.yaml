# A load balancer in front of the API servers. Unlike the default endpoints it is not on loopback, so a client that has a proxy would use it.
ansible:
  vars:
    apiserver_loadbalancer_domain_name: lb.cluster.test
    loadbalancer_apiserver: {address: 10.99.0.100, port: 6443}
internet:
  files:
    - {url: "https://lb.cluster.test:6443/healthz", text: ok}
