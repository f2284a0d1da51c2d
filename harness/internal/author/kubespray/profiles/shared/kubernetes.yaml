# Stand-ins for kubeadm, kubelet and kubectl. Each contacts the API server wherever the real program does.

x-api-server: &api-server '{{with field "/etc/kubernetes/admin.conf" "server"}}{{.}}/healthz{{end}}'

x-certificates: &certificates
  /etc/kubernetes/ssl/ca.crt: "{{certificate}}"
  /etc/kubernetes/ssl/ca.key: "{{private_key}}"
  /etc/kubernetes/ssl/sa.pub: "{{public_key}}"
  /etc/kubernetes/ssl/sa.key: "{{private_key}}"
  /etc/kubernetes/ssl/front-proxy-ca.crt: "{{certificate}}"
  /etc/kubernetes/ssl/front-proxy-ca.key: "{{private_key}}"
  /etc/kubernetes/ssl/front-proxy-client.crt: '{{certificate "front-proxy-client"}}'
  /etc/kubernetes/ssl/front-proxy-client.key: "{{private_key}}"
  # An upgrade looks for each of the configured names in this certificate.
  /etc/kubernetes/ssl/apiserver.crt: '{{certificate "kubernetes" (fields "/etc/kubernetes/kubeadm-config.yaml" "certSANs")}}'
  /etc/kubernetes/ssl/apiserver.key: "{{private_key}}"
  /etc/kubernetes/ssl/apiserver-kubelet-client.crt: '{{certificate "kubelet-client"}}'
  /etc/kubernetes/ssl/apiserver-kubelet-client.key: "{{private_key}}"
  /etc/kubernetes/ssl/apiserver-etcd-client.crt: '{{certificate "etcd-client"}}'
  /etc/kubernetes/ssl/apiserver-etcd-client.key: "{{private_key}}"
  /etc/kubernetes/ssl/etcd/ca.crt: "{{certificate}}"

# The cluster's endpoint, from the configuration of an init or a join.
x-endpoint: &endpoint >-
  {{$config := option "config"}}{{or (field (field $config "kubeConfigPath") "server")
  (print "https://" (or (field $config "apiServerEndpoint") (field $config "controlPlaneEndpoint") "127.0.0.1:6443"))}}/healthz

# Revisions of 2020 make all kubeconfigs again unless they mention the address in the comment.
x-kubeconfig: &kubeconfig |
  # https://127.0.0.1:6443
  apiVersion: v1
  kind: Config
  clusters:
  - name: kubernetes
    cluster:
      server: {{$config := option "config"}}{{or (field (field $config "kubeConfigPath") "server")
        (print "https://" (or (field $config "apiServerEndpoint") (field $config "controlPlaneEndpoint") "127.0.0.1:6443"))}}
  contexts:
  - {name: admin, context: {cluster: kubernetes, user: admin}}

x-node-files: &node-files
  /etc/kubernetes/kubelet.conf: *kubeconfig
  /var/lib/kubelet/config.yaml: "kind: KubeletConfiguration\n"

x-kubeconfigs: &kubeconfigs
  '{{or (option "kubeconfig-dir") "/etc/kubernetes"}}/admin.conf': *kubeconfig
  '{{or (option "kubeconfig-dir") "/etc/kubernetes"}}/controller-manager.conf': *kubeconfig
  '{{or (option "kubeconfig-dir") "/etc/kubernetes"}}/scheduler.conf': *kubeconfig

# kubeadm copies every proxy variable that has a value into these three static pods, and not into etcd's.
# It also copies the extraEnvs of its configuration. Here those that name a proxy all go to the API server.
# Some revisions replace the line of --etcd-servers, and would otherwise append theirs to the file.
x-manifests: &manifests
  /etc/kubernetes/manifests/kube-apiserver.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: kube-apiserver, namespace: kube-system}
    spec:
      containers:
      - name: kube-apiserver
        command:
        - kube-apiserver
        - --etcd-servers=
        env:
    {{- range $name, $value := proxy_variables}}
        - {name: {{$name}}, value: {{quote $value}}}
    {{- end}}
    {{- range find `(?im)^\s*- name: *["']?\w+_proxy["']?\s+value:.*$` (read "/etc/kubernetes/kubeadm-config.yaml")}}
        - {{replace `(?s)\s*- (name:.*?)\s+(value:.*)` "$1\n      $2" .}}
    {{- end}}
  /etc/kubernetes/manifests/kube-controller-manager.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: kube-controller-manager, namespace: kube-system}
    spec:
      containers:
      - name: kube-controller-manager
        command:
        - kube-controller-manager
        env:
    {{- range $name, $value := proxy_variables}}
        - {name: {{$name}}, value: {{quote $value}}}
    {{- end}}
  /etc/kubernetes/manifests/kube-scheduler.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: kube-scheduler, namespace: kube-system}
    spec:
      containers:
      - name: kube-scheduler
        command:
        - kube-scheduler
        env:
    {{- range $name, $value := proxy_variables}}
        - {name: {{$name}}, value: {{quote $value}}}
    {{- end}}

# Only a configuration with local etcd has a dataDir.
x-local-etcd: &local-etcd
  '{{with field "/etc/kubernetes/kubeadm-config.yaml" "dataDir"}}{{.}}/member/snap/db{{end}}': ""
  '{{if field "/etc/kubernetes/kubeadm-config.yaml" "dataDir"}}/etc/kubernetes/manifests/etcd.yaml{{end}}': |
    apiVersion: v1
    kind: Pod
    metadata: {name: etcd, namespace: kube-system}
    spec: {containers: [{name: etcd, command: [etcd]}]}

internet:
  stand_ins:
    - name: kubeadm
      url: "{{ downloads.kubeadm.url }}"
      answers:
        - {args: "version *", print: v1.99.0}
        - args: "config images list *"
          print: '{{field (option "config") "imageRepository"}}/kube-apiserver:{{field (option "config") "kubernetesVersion"}}'
        - args: "config images pull *"
          runtime_pull: '{{or (field (option "config") "imageRepository") "registry.k8s.io"}}/kube-apiserver:{{or (field (option "config") "kubernetesVersion") "latest"}}'
        - {args: ["config validate *", "config print *", "config migrate *", "completion *"]}
        - {args: "*token create *", contact: *api-server, print: abcdef.0123456789abcdef}
        - args: "init phase *upload-certs *"
          contact: *api-server
          print: "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
        - {args: "init phase certs *", write: *certificates}
        - args: "init phase kubeconfig *"
          write: {<<: *kubeconfigs, '{{or (option "kubeconfig-dir") "/etc/kubernetes"}}/kubelet.conf': *kubeconfig}
        - {args: "*kubeconfig user *", print: *kubeconfig}
        - {args: "init phase control-plane *", write: *manifests}
        - {args: "init phase etcd local *", write: *local-etcd}
        - {args: "init phase *", contact: *api-server}
        - args: "init *"
          contact: *endpoint
          write: {<<: [*certificates, *kubeconfigs, *node-files, *manifests, *local-etcd]}
          print: "  --control-plane --certificate-key 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
        - {args: "join phase *", contact: *endpoint, write: *certificates}
        - args: "join *"
          when: '{{field (option "config") "advertiseAddress"}}'
          contact: *endpoint
          write: {<<: [*certificates, *kubeconfigs, *node-files, *manifests, *local-etcd]}
        - args: "join *"
          contact: *endpoint
          write:
            <<: *node-files
            /etc/kubernetes/ssl/ca.crt: "{{certificate}}"
            # Calico's pod writes this once the node has joined, and Kubespray waits for it.
            /etc/cni/net.d/calico-kubeconfig: *kubeconfig
        - args: ["upgrade apply *", "upgrade node *"]
          when: '{{exists "/etc/kubernetes/manifests/kube-apiserver.yaml"}}'
          contact: *api-server
          write: *manifests
        - args: "reset *"
          contact: *api-server
          remove: [/etc/kubernetes/manifests/*, /etc/kubernetes/ssl/*, /etc/kubernetes/admin.conf, /etc/kubernetes/kubelet.conf, /var/lib/kubelet/config.yaml]
        - {contact: *api-server}

    - name: kubelet
      url: "{{ downloads.kubelet.url }}"
      version: Kubernetes v1.99.0
      answers:
        # All but 10250 stand for the static pods: the API server or a worker's balancer, the controller manager, the scheduler and etcd.
        - contact: '{{with field "/etc/kubernetes/kubelet.conf" "server"}}{{.}}/healthz{{end}}'
          listen: [6443, 10250, 10251, 10252, 10257, 10259, '{{if exists "/etc/kubernetes/manifests/etcd.yaml"}}2379{{end}}']

    - name: kubectl
      url: "{{ downloads.kubectl.url }}"
      answers:
        - {args: "completion *"}
        # Kubespray counts the control planes that are ready. The API server's certificate names them all.
        - args: "*get nodes *jsonpath-as-json*"
          contact: &server '{{with field (or (option "kubeconfig") (env "KUBECONFIG") "/etc/kubernetes/admin.conf") "server"}}{{.}}/healthz{{end}}'
          print: >-
            [{"status": "True"}{{range $i, $_ := find "(?m)^cp\\d+$" (join "\n" (fields "/etc/kubernetes/kubeadm-config.yaml" "certSANs"))}}{{if $i}},
            {"status": "True"}{{end}}{{end}}]
        # Kubespray looks in this list only for the node that it removes.
        - {args: "*get nodes -o go-template*", contact: *server, print: "cp1\ncp2\ncp3\nw1\nw2\nw3"}
        - {args: '*get node *"Ready"*', contact: *server, print: "True"}
        - {args: "*get nodes *.spec.podCIDR*", contact: *server, print: 10.233.64.0/24}
        - {args: "*get cm cluster-info *", contact: *server, print: '{{read "/etc/kubernetes/admin.conf"}}'}
        - {args: ["* -o json", "* -o json *"], contact: *server, print: '{"items": []}'}
        # A manifest may be a URL.
        - contact: *server
          fetch: '{{find "https?://[^\\s,]+" (join " " (options "f"))}}{{"\n"}}{{find "https?://[^\\s,]+" (join " " (options "filename"))}}'
