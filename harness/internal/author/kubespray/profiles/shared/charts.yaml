# Helm and the Cilium CLI each call a chart repository, which is outside, and the API server, which is not.
# Their kubeconfig is a copy of admin.conf, made by a role that most profiles leave out.
x-api-server: &api-server >-
  {{with or (field (or (env "KUBECONFIG") "/root/.kube/config") "server") (field "/etc/kubernetes/admin.conf" "server")}}{{.}}/version{{end}}
x-chart: &chart
  # The repository's index stands for the chart, which is named as REPOSITORY/CHART, with --repo, or by a URL.
  - '{{range find "^([\\w.-]+)/" last}}{{read (print "/root/.config/helm/repositories/" .)}}{{end}}'
  - '{{with option "repo"}}{{replace "/$" "" .}}/index.yaml{{end}}'
  - '{{find "^https?://.*" last}}'
x-oci-chart: &oci-chart '{{find "^oci://(.*)" last}}'
x-index: &index "apiVersion: v1\nentries: {}\n"
internet:
  files:
    - {url: "https://helm.cilium.io/index.yaml", text: *index}
    - {url: "{{ kubelet_csr_approver_repository_url }}/index.yaml", text: *index}
    - {url: "{{ custom_cni_chart_repository_url }}/index.yaml", text: *index}
  stand_ins:
    - &helm
      name: helm
      url: "{{ downloads.helm.url }}"
      file: linux-amd64/helm
      version: 'version.BuildInfo{Version:"v3.99.0", GitCommit:""}'
      answers:
        - args: "repo add *"
          fetch: &added '{{replace "/$" "" (arg 4)}}/index.yaml'
          write: {"/root/.config/helm/repositories/{{arg 3}}": *added}
        - args: "repo update *"
          fetch: '{{range files "/root/.config/helm/repositories/*"}}{{println (read .)}}{{end}}'
        - {args: "repo list *", print: "[]"}
        - {args: "plugin list *", print: "NAME\tVERSION\tDESCRIPTION"}
        - {args: "*show chart *", fetch: *chart, pull: *oci-chart, print: "name: stand-in\nversion: 1.0.0"}
        - {args: "list *", contact: *api-server, print: "[]"}
        - {args: ["uninstall *", "status *", "get *"], contact: *api-server}
        - {args: ["*upgrade *", "*install *"], fetch: *chart, pull: *oci-chart, contact: *api-server}
    - {<<: *helm, name: helm-arm64, file: linux-arm64/helm}
    - name: cilium
      url: "{{ downloads.ciliumcli.url }}"
      answers:
        - args: ["install *", "upgrade *"]
          fetch: '{{replace "/$" "" (or (option "repository") "https://helm.cilium.io")}}/index.yaml'
          contact: *api-server
        - {args: "version *", contact: *api-server, print: "release: not found"}
        - contact: *api-server
