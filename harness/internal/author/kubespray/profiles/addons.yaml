description: Cilium, Helm and the add-ons that fetch or take the proxy, behind an intercepting proxy that is also in the node's login.
notes:
  - "Left out: the container runtime, and the request with which `cilium version` looks up the newest release."
nodes:
  - {name: cp1, groups: [kube_control_plane, kube_node, etcd]}
proxy: {intercept: true}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
    https_proxy: "{{ lab_proxy_url }}"
    download_container: false
    argocd_enabled: true
    gateway_api_enabled: true
    prometheus_operator_crds_enabled: true
internet:
  files:
    - {url: "https://charts.example.test/apps/index.yaml", text: "apiVersion: v1\nentries: {}\n"}
    - {url: &issuer "https://acme.example.test/directory", text: "{}"}
    - {url: &challenge "http://app.example.test/.well-known/acme-challenge/token"}
  stand_ins:
    - name: cert-manager
      nodes: cp1
      answers:
        - {args: https-only, contact: *issuer}
        - contact: [*issuer, *challenge, "https://{{address}}:6443/version"]
components:
  - {name: cert-manager, proxy: required, match: {exe: cert-manager}}
steps:
  - name: deploy
    playbook: cluster.yml
    tags: [facts, kubelet, network, cert-manager, kubelet-csr-approver, argocd, gateway_api, prometheus_operator_crds]
    skip_tags: [etcd, preinstall, resolvconf, win_nodes]
  # No pod runs, so the stand-in is called with the variables of each container.
  - name: cert-manager
    run: |
      cat >/opt/stand-ins/start-cert-manager.py <<'PYTHON'
      import glob, subprocess, sys, yaml
      for name in glob.glob("/etc/kubernetes/addons/cert_manager/*"):
          for document in filter(None, yaml.load_all(open(name), yaml.CSafeLoader)):
              if document["kind"] == "Deployment":
                  for container in document["spec"]["template"]["spec"]["containers"]:
                      variables = {entry["name"]: entry.get("value", "") for entry in container.get("env", [])}
                      subprocess.run(["/usr/bin/cert-manager", *sys.argv[1:]], env={"PATH": "/usr/bin", **variables}, check=True)
      PYTHON
      python3 /opt/stand-ins/start-cert-manager.py
  # While both variables hold one URL, a manifest that takes one for the other works.
  - {name: https-only, playbook: cluster.yml, tags: [cert-manager], vars: {http_proxy: ""}}
  - {name: cert-manager-https-only, run: python3 /opt/stand-ins/start-cert-manager.py https-only}
  # Kubespray's own callers give this role the proxy again, which would hide a loss in its tasks. Its README has users call it like this.
  - name: helm-apps
    playbook: call-helm-apps.yml
    skip_tags: [bootstrap_os]
    plays: |
      - import_playbook: playbooks/boilerplate.yml
      - import_playbook: playbooks/internal_facts.yml
      - hosts: kube_control_plane
        gather_facts: false
        environment: "{{ proxy_disable_env }}"
        roles:
          - kubespray_defaults
          - role: helm-apps
            repositories: [{name: apps, url: "https://charts.example.test/apps"}]
            releases: [{name: app, namespace: app, chart_ref: apps/app}]
            release_common_opts: {}
x-kubespray:
  include: [charts-and-manifests, login-proxy]
  covers:
    - roles/helm-apps/*
    - roles/kubernetes-apps/argocd/*
    - roles/kubernetes-apps/common_crds/*
    - roles/kubernetes-apps/helm/*
    - roles/kubernetes-apps/ingress_controller/cert_manager/*
    - roles/kubernetes-apps/kubelet-csr-approver/*
    - roles/network_plugin/cilium/*
    - roles/network_plugin/cni/*
    - roles/network_plugin/custom_cni/*
    - roles/network_plugin/tasks/*
  seconds: 60
  absent: [etcd, container-runtime, package-manager]
  steps:
    deploy: {roles: [bootstrap_os|bootstrap-os, download, kubernetes/control-plane|kubernetes/master], probes: none}
    https-only: {probes: none}
    helm-apps: {probes: none}
