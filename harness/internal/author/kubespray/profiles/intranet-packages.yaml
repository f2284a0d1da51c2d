description: >-
  The bootstrap of Debian, Rocky, Fedora and RHEL with skip_http_proxy_on_os_packages and mirrors on the intranet.
  The package managers must get no proxy, not even that of the login.

nodes:
  - {name: cp1, groups: [kube_control_plane, etcd]}
  - {name: w1, image: rocky9, groups: [kube_node], login_proxy: {}}
  - {name: w2, image: fedora42, groups: [kube_node]}
  - {name: w3, image: rhel9, groups: [kube_node, rhel]}

ansible:
  vars: {skip_http_proxy_on_os_packages: true}

internet:
  packages:
    - {repository: "https://rpm.intranet.test/os", format: rpm, name: "*", version: "0.1"}
    - {repository: "https://rpm.intranet.test/os", format: rpm, name: python3-dnf, version: "0.1"}
    - {repository: "https://rpm.intranet.test/os", format: rpm, name: python3-libdnf5, version: "0.1"}

# The login's no_proxy lacks the mirror on purpose, and no service runs here.
rules: {no-proxy-incomplete: off}

steps:
  - name: use-the-intranet
    run: |
      [ ! -d /etc/yum.repos.d ] || sed -i 's|^baseurl=.*|baseurl=https://rpm.intranet.test/os|' /etc/yum.repos.d/*.repo
      [ ! -d /etc/rhsm ] || /sbin/subscription-manager config --server.hostname=satellite.intranet.test
  - {name: deploy, playbook: cluster.yml, skip_tags: [preinstall, resolvconf], expect: {settings: unchanged}}

x-kubespray:
  include: [bootstrap-only, subscription]
  seconds: 25
  covers:
    - playbooks/internal_facts.yml
    - roles/bootstrap?os/tasks/centos.yml
    - roles/bootstrap?os/tasks/debian.yml
    - roles/bootstrap?os/tasks/fedora.yml
    - roles/bootstrap?os/tasks/rhel.yml
    - roles/system_packages/tasks/*
  variables: [skip_http_proxy_on_os_packages]
  absent: [package-manager]
  steps:
    deploy: {roles: [bootstrap_os|bootstrap-os], probes: [subscription]}
