# Fixes for RPM distributions, in the format of fixes.yaml.

- commit: da92c7e21
  kind: no-proxy-for-a-request
  fault: subscription-manager is never told about the proxy
  flags: [--profile, rhel, --steps, deploy, --until, "*Check RHEL subscription-manager status"]
  finding: {rule: bypass, task: "*Check RHEL subscription-manager status"}
  source: roles/bootstrap-os/tasks/bootstrap-redhat.yml

- commit: e5d6c042a
  kind: malformed
  fault: the port stays in subscription-manager's proxy_hostname
  # The scheme stayed too, for another year, so the proxy is given without one.
  flags: [--profile, rhel, --steps, deploy, -e, "http_proxy={{lab_proxy_url[7:]}}", --until, "*Add proxy to RHEL subscription-manager*"]
  finding: {rule: proxy-url-invalid, file: /etc/rhsm/rhsm.conf}
  source: roles/bootstrap-os/tasks/bootstrap-redhat.yml

- commit: b2f6abe4a
  kind: malformed
  fault: the scheme stays in subscription-manager's proxy_hostname
  flags: [--profile, rhel, --steps, deploy, --until, "*Add proxy to RHEL subscription-manager*"]
  finding: {rule: proxy-url-invalid, file: /etc/rhsm/rhsm.conf}
  source: roles/bootstrap-os/tasks/bootstrap-redhat.yml
  passes: true

- commit: 7d1ab3374
  kind: malformed
  fault: the next option is glued to the proxy in Docker's repository file
  # Ansible 2.10 wants the modules of four tasks for apt named, although it skips those tasks.
  flags: [--profile, docker-rpm, --steps, deploy, --until, "*Configure docker repository on RedHat*",
    -e, "{docker_repo_key_info: {pkg_key: apt_key, repo_keys: []}, docker_repo_info: {pkg_repo: apt_repository, repos: []}}",
    -e, "{dockerproject_repo_key_info: {pkg_key: apt_key, repo_keys: []}, dockerproject_repo_info: {pkg_repo: apt_repository, repos: []}}"]
  finding: {rule: proxy-url-invalid, file: /etc/yum.repos.d/docker-ce.repo}
  source: roles/container-engine/docker/templates/rh_docker.repo.j2

- commit: 03f316e7a
  kind: malformed
  fault: the same in containerd's repository file
  flags: [--profile, docker-rpm, --steps, deploy, -e, container_manager=containerd, --until, "*Configure containerd repository on RedHat*"]
  finding: {rule: proxy-url-invalid, file: /etc/yum.repos.d/containerd.repo}
  source: roles/container-engine/containerd/templates/rh_containerd.repo.j2

- commit: e0b76b185
  kind: rerun
  fault: a second proxy line is appended to yum.conf, and wins when the first proxy is back
  flags: [--profile, dnf, --steps, "deploy,change-proxy,restore-proxy"]
  finding: {rule: stale-proxy, node: cp1}
  source: roles/bootstrap-os/tasks/bootstrap-centos.yml

- commit: 7930f6fa0
  kind: aborts
  fault: /etc/sysconfig/proxy is edited although it may not exist
  flags: [--profile, zypper, --steps, "no-proxy,deploy", --until, "*Enable proxies"]
  finding: {rule: step-failed, text: /etc/sysconfig/proxy}
  source: roles/bootstrap-os/tasks/bootstrap-opensuse.yml
