# A control plane with the add-ons that take the proxy: Cilium, a network plugin from a chart, kubelet-csr-approver and cert-manager.
ansible:
  vars:
    kube_owner: root # the preinstall role, which would add the user kube, is left out
    kube_proxy_mode: iptables
    kube_network_plugin: custom_cni
    custom_cni_chart_release_name: cni
    custom_cni_chart_repository_name: cni
    custom_cni_chart_repository_url: https://charts.example.test/cni
    custom_cni_chart_ref: cni/cni
    custom_cni_chart_version: 1.0.0
    cilium_deploy_additionally: true
    kubelet_csr_approver_enabled: true
    cert_manager_enabled: true
x-kubespray:
  # The roles that install these fetch them too, and once is enough.
  skip_downloads: [argocd_install, containerd, crictl, etcd, gateway_api_crds, helm, nerdctl, prometheus_operator_crds, runc, yq]
  skip_images: true
