description: "CentOS, Rocky, Alma and Fedora: the bootstrap, the system upgrade, changes of proxy and its removal."

nodes:
  - {name: cp1, image: centos8, groups: [kube_control_plane, etcd]}
  - {name: w1, image: fedora42, groups: [kube_node]}
  # These two only import CentOS's tasks, so the last two playbooks are enough for them.
  - {name: w2, image: rocky9, groups: [kube_node], joins: restore-proxy}
  - {name: w3, image: alma9, groups: [kube_node], joins: restore-proxy}

ansible:
  vars: {epel_enabled: true}

# Until 2020 the play that works out the proxy variables had no tag.
x-bootstrap: &bootstrap {playbook: cluster.yml, tags: [untagged], skip_tags: [preinstall, resolvconf]}
# The system packages are installed once. In the other steps the probes show which proxy is used.
x-settings: &settings {playbook: cluster.yml, tags: [untagged], skip_tags: [preinstall, resolvconf, system-packages]}

steps:
  - {name: deploy, <<: *bootstrap, vars: {http_proxy: "{{ lab_proxy_url }}", https_proxy: "{{ lab_proxy_url }}"}}
  - name: upgrade
    playbook: upgrade-cluster.yml
    vars: {http_proxy: "{{ lab_proxy_url }}", https_proxy: "{{ lab_proxy_url }}", system_upgrade: true, system_upgrade_reboot: never}
    expect: {settings: unchanged}
  # From here on only http_proxy is set, so that a task which reads the other variable shows.
  - {name: change-proxy, <<: *settings, proxy: second, vars: {http_proxy: "{{ lab_second_proxy_url }}", proxy_env: "{{ gate_download_env }}"}}
  # A task that appends its line works for one change, because the last line wins. It fails on the way back.
  - {name: restore-proxy, <<: *settings, proxy: first, vars: {http_proxy: "{{ lab_proxy_url }}", proxy_env: "{{ gate_download_env }}"}}
  - {name: unset-proxy, <<: *settings, proxy: none, expect: {settings: absent}}

x-kubespray:
  include: [rpm]
  seconds: 60
  covers:
    - roles/bootstrap?os/defaults/*
    - roles/bootstrap?os/tasks/main.yml
    - roles/bootstrap?os/tasks/almalinux.yml
    - roles/bootstrap?os/tasks/centos.yml
    - roles/bootstrap?os/tasks/fedora.yml
    - roles/bootstrap?os/tasks/rocky.yml
    - roles/system_packages/*
    - roles/upgrade/system-upgrade/tasks/main.yml
    - roles/upgrade/system-upgrade/tasks/yum.yml
  steps:
    deploy: &bootstrapped {roles: [bootstrap_os|bootstrap-os], probes: [dnf]}
    upgrade: {roles: [upgrade/system-upgrade], probes: [none]}
    change-proxy: *bootstrapped
    restore-proxy: *bootstrapped
    unset-proxy: *bootstrapped
