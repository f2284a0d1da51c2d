description: "openSUSE: the bootstrap with no proxy, then with one, then with another."

nodes:
  - {name: cp1, image: opensuse16, groups: [kube_control_plane, kube_node, etcd]}

internet:
  packages:
    - {repository: "http://mirror.example.test/update", format: rpm}

# Until 2020 the play that works out the proxy variables had no tag.
x-bootstrap: &bootstrap {playbook: cluster.yml, tags: [untagged], skip_tags: [preinstall, resolvconf]}
# The system packages are installed once. In the other steps the probes show which proxy is used.
x-settings: &settings {playbook: cluster.yml, tags: [untagged], skip_tags: [preinstall, resolvconf, system-packages]}

steps:
  # zypper has a setting for each scheme, and the stock repository needs only that for https.
  - {name: add-http-repository, run: zypper addrepo --no-gpgcheck --no-check http://mirror.example.test/update mirror}
  # No proxy comes first, because Kubespray never takes one out of /etc/sysconfig/proxy.
  - {name: no-proxy, <<: *settings, proxy: none, expect: {settings: absent}}
  - {name: deploy, <<: *bootstrap, proxy: first}
  - {name: change-proxy, <<: *settings, proxy: second}

x-kubespray:
  include: [rpm]
  seconds: 30
  covers: ["roles/bootstrap?os/tasks/opensuse*.yml", roles/system_packages/tasks/*]
  steps:
    no-proxy: {roles: [bootstrap_os|bootstrap-os], probes: [none]}
    deploy: &bootstrapped {roles: [bootstrap_os|bootstrap-os], probes: [zypper]}
    change-proxy: *bootstrapped
