# Stand-ins for etcd and its tools. The members are those that /etc/etcd.env lists.

x-endpoints: &endpoints >-
  {{range split "," (or (option "endpoints") (option "peers") (env "ETCDCTL_ENDPOINTS") "https://127.0.0.1:2379")}}{{.}}/health{{"\n"}}{{end}}

ansible:
  vars:
    # The archive's folder is named after the version. Until 2025 Kubespray wrote all versions with a v.
    etcd_version: "{{ 'v' if kube_version is match('v') else '' }}3.5.99"

internet:
  stand_ins:
    - name: etcd
      url: "{{ downloads.etcd.url }}"
      file: etcd-v3.5.99-linux-amd64/etcd
      version: "etcd Version: 3.5.99"
      answers:
        - contact: '{{find "https?://[^,]+" (env "ETCD_INITIAL_CLUSTER")}}'
          listen:
            - '{{replace ".*:" "" (or (env "ETCD_LISTEN_CLIENT_URLS") "2379")}}'
            - '{{replace ".*:" "" (or (env "ETCD_LISTEN_PEER_URLS") "2380")}}'

    - name: etcdctl
      url: "{{ downloads.etcd.url }}"
      file: etcd-v3.5.99-linux-amd64/etcdctl
      version: "etcdctl version: 3.5.99"
      answers:
        - &restore {args: "snapshot restore *", write: {'{{option "data-dir"}}/member/snap/db': ""}}
        - {args: "backup *"}
        - args: ["*endpoint *", "*cluster-health*"]
          when: '{{not (exists "/etc/etcd.env")}}'
          contact: *endpoints
          print_error: "Error: unhealthy cluster"
          exit: 1
        - {args: ["*endpoint *", "*cluster-health*"], contact: *endpoints, print: cluster is healthy}
        - args: "*member list *json"
          contact: *endpoints
          print: >-
            {"members": [{{range $i, $member := find "[^,]+" (field "/etc/etcd.env" "ETCD_INITIAL_CLUSTER")}}{{if $i}}, {{end}}
            {"ID": 1{{$i}}, "name": "{{index (split "=" $member) 0}}", "peerURLs": ["{{index (split "=" $member) 1}}"]}{{end}}]}
        - args: "*member list *"
          contact: *endpoints
          print: |-
            {{range $i, $member := find "[^,]+" (field "/etc/etcd.env" "ETCD_INITIAL_CLUSTER")}}1{{$i}}, started, {{replace "=" ", " $member}}
            {{end}}
        - {args: "*snapshot save *", contact: *endpoints, write: {"{{last}}": ""}}
        - {contact: *endpoints}

    - name: etcdutl
      url: "{{ downloads.etcd.url }}"
      file: etcd-v3.5.99-linux-amd64/etcdutl
      version: "etcdutl version: 3.5.99"
      answers: [*restore, {args: ["backup *", "snapshot status *", "defrag *"]}]
