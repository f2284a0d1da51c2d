# A stand-in for calicoctl, which contacts Calico's datastore: etcd, or the API server.

x-datastore: &datastore >-
  {{range find "[^,]+" (env "ETCD_ENDPOINTS")}}{{.}}/health{{"\n"}}{{else}}{{with field (env "KUBECONFIG") "server"}}{{.}}/healthz{{end}}{{end}}

internet:
  stand_ins:
    - name: calicoctl
      url: "{{ downloads.calicoctl.url }}"
      answers:
        - {args: ["version *", "* version"], contact: *datastore, print: "Client Version: v3.99.0"}
        - {args: "*get node *json", contact: *datastore, print: '{"kind": "Node", "spec": {}}'}
        # Nothing that was applied is kept, so Kubespray applies it again.
        - {args: "*get *json", contact: *datastore, print_error: resource does not exist, exit: 1}
        - {contact: *datastore}
