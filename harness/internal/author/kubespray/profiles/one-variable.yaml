description: The bootstrap of openSUSE and Debian with only one of http_proxy and https_proxy, and repositories of that scheme.

nodes:
  - {name: cp1, image: opensuse16, groups: [kube_control_plane, etcd], vars: {https_proxy: "{{ lab_proxy_url }}"}}
  - {name: w1, image: opensuse16, groups: [kube_node], vars: {http_proxy: "{{ lab_proxy_url }}", proxy_env: "{{ gate_download_env }}"}}
  # With both variables, apt's setting for http would make up for a broken one for https.
  - {name: w2, groups: [kube_node], vars: {https_proxy: "{{ lab_proxy_url }}"}}

internet:
  packages:
    - {repository: "http://mirror.example.test/oss", format: rpm, name: python-xml, version: "0.1"}
    - {repository: "https://mirror.example.test/debian"}

steps:
  - {name: zypper-over-http, node: w1, run: "sed -i 's|^baseurl=.*|baseurl=http://mirror.example.test/oss|' /etc/zypp/repos.d/*.repo"}
  - {name: apt-over-https, node: w2, run: "echo 'deb https://mirror.example.test/debian stable main' >/etc/apt/sources.list"}
  # The bootstrap of openSUSE runs zypper itself.
  - {name: deploy, playbook: cluster.yml, skip_tags: [preinstall, resolvconf, system-packages]}

x-kubespray:
  include: [rpm]
  seconds: 20
  covers: ["roles/bootstrap?os/tasks/debian.yml", "roles/bootstrap?os/tasks/opensuse.yml"]
  steps:
    deploy: {roles: [bootstrap_os|bootstrap-os], probes: [apt], probe_nodes: [w2]}
