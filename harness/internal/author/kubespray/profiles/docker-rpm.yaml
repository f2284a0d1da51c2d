description: Docker's RPM repositories on CentOS and Fedora, with the proxy, with another and with none.

notes:
  - >-
    The bootstrap is left out, so dnf.conf has no proxy, as with skip_http_proxy_on_os_packages, and the distribution's repository
    counts as internal. Only then does the proxy of Docker's own repository matter. Only Docker's client is installed.

nodes:
  - {name: cp1, image: centos8, groups: [kube_control_plane, etcd]}
  # With --steps deploy CentOS is alone, which lets revisions run that cannot handle today's Fedora.
  - {name: w1, image: fedora42, groups: [kube_node], joins: change-proxy}

ansible:
  vars: {container_manager: docker, additional_no_proxy: packages.distribution.test}

internal: [packages.distribution.test]

x-install: &install
  playbook: cluster.yml
  # Until 2020 the play that gathers facts had no tag.
  tags: [untagged]
  skip_tags: [preinstall]
  until: {task: "*nsure docker packages are installed"}
x-probe: &probe
  run: |
    dnf --refresh --enablerepo=docker-ce makecache
    dnf clean all

steps:
  - {name: deploy, <<: *install}
  - {name: deploy-dnf, <<: *probe}
  - {name: change-proxy, <<: *install, proxy: second}
  - {name: change-proxy-dnf, <<: *probe}
  - {name: unset-proxy, <<: *install, proxy: none, expect: {settings: absent}}
  - {name: unset-proxy-dnf, <<: *probe}

x-kubespray:
  include: [bootstrap-only]
  seconds: 40
  covers:
    - roles/container-engine/docker/tasks/main.yml
    - roles/container-engine/docker/templates/*.repo.j2
    - roles/container-engine/docker/vars/fedora.yml
    - roles/container-engine/docker/vars/redhat.yml
  vars:
    # The checkout's own list pins versions, which change with every release of Docker.
    docker_package_info: {enablerepo: docker-ce, pkgs: [docker-ce-cli]}
  steps:
    deploy: &engine {roles: [container-engine]}
    change-proxy: *engine
    unset-proxy: *engine
