# Fixes to CRI-O, Cilium and Helm, in the format of fixes.yaml.

- commit: 2bec26dba
  kind: no-proxy-for-a-request
  fault: CRI-O has no proxy
  # At this age the role has no variables for Debian.
  flags:
    - --steps=deploy
    - --skip-tags=master,kubelet
    - -e
    - "{container_manager: crio, crio_packages: [cri-o], crio_service: crio, crio_conmon: /usr/bin/conmon}"
  finding: {rule: bypass, unit: crio.service}
  source: roles/container-engine/cri-o/tasks/main.yaml

- commit: 2a2fb68b2
  kind: no-proxy-for-a-request
  fault: the key of CRI-O's repository is fetched without the proxy
  flags: [--steps, deploy, -e, container_manager=crio, --until, "*Add CRI-O kubic apt repo key"]
  finding: {rule: bypass, target: "download.opensuse.org:443"}
  source: roles/container-engine/cri-o/tasks/crio_repo.yml

- commit: 2838a7c30
  kind: no-proxy-for-a-request
  fault: removing CRI-O's old key first fetches it, without the proxy
  flags: [--steps, deploy, -e, container_manager=crio, --until, "*Remove legacy CRI-O kubic apt repo key"]
  finding: {rule: bypass, target: "download.opensuse.org:443"}
  source: roles/container-engine/cri-o/tasks/cleanup.yaml

- commit: 5e54fd4da
  kind: no-proxy-for-a-request
  fault: the Cilium CLI fetches its chart without the proxy
  flags: [--steps, deploy, -e, "{kube_network_plugin: cilium, download_container: false}", --skip-tags, "container-engine,control-plane,kubelet", --until, "*Cilium | Install"]
  finding: {rule: bypass, target: "helm.cilium.io:443"}
  source: roles/network_plugin/cilium/tasks/apply.yml

- commit: 6bb1e2f29
  kind: incomplete
  fault: Helm gets the proxy and no no_proxy
  flags: [--steps, deploy, -e, "{kubelet_csr_approver_enabled: true, download_container: false}", --skip-tags, container-engine, --until, "*Update Helm repositories"]
  finding: {rule: internal-via-proxy, task: "*Update Helm repositories"}
  source: roles/helm-apps/tasks/main.yml
