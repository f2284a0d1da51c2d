description: "RHEL, registered and not: the bootstrap with subscription-manager, a change of proxy and its removal."

nodes:
  - {name: cp1, image: rhel9, groups: [kube_control_plane, etcd, rhel]}
  - name: w1
    image: rhel8
    groups: [kube_node, rhel]
    # With both kinds of credentials, both ways to register run.
    vars:
      rh_subscription_org_id: "1"
      rh_subscription_activation_key: key
      rh_subscription_username: user
      rh_subscription_password: password
      rh_subscription_usage: Development
      rh_subscription_role: Red Hat Enterprise Server
      rh_subscription_sla: Self-Support

notes:
  - Kubespray never takes the proxy out of rhsm.conf, so a step does that before the proxy is removed.

# Until 2020 the play that works out the proxy variables had no tag.
x-bootstrap: &bootstrap {playbook: cluster.yml, tags: [untagged], skip_tags: [preinstall, resolvconf]}
# The system packages are installed once. In the other steps the probes show which proxy is used.
x-settings: &settings {playbook: cluster.yml, tags: [untagged], skip_tags: [preinstall, resolvconf, system-packages]}

steps:
  - {name: deploy, <<: *bootstrap, vars: {http_proxy: "{{ lab_proxy_url }}", https_proxy: "{{ lab_proxy_url }}"}}
  # From here on only http_proxy is set, so that a task which reads the other variable shows.
  - {name: change-proxy, <<: *settings, proxy: second, vars: {http_proxy: "{{ lab_second_proxy_url }}", proxy_env: "{{ gate_download_env }}"}}
  - {name: clear-subscription-proxy, run: /sbin/subscription-manager config --server.proxy_hostname= --server.proxy_port=}
  - {name: unset-proxy, <<: *settings, proxy: none, expect: {settings: absent}}

x-kubespray:
  include: [rpm, subscription]
  seconds: 40
  covers:
    - roles/bootstrap?os/handlers/*
    - roles/bootstrap?os/tasks/rhel.yml
  steps:
    deploy: &bootstrapped {roles: [bootstrap_os|bootstrap-os], probes: [dnf, subscription]}
    change-proxy: *bootstrapped
    unset-proxy: *bootstrapped
