# Fixes from Kubespray's history. With the flags given, the commit's parent has the finding and the commit has not.
# A finding's fields are globs. --until and --skip-tags only save time.
# To run one: make test-kubespray KUBESPRAY=PATH ONLY=COMMIT
# source is a file that the commit changed, and that the finding's sources must name.

- commit: b6e21a18c
  kind: no-proxy-for-a-request
  fault: storing no_proxy wipes the proxy from the tasks' environment
  finding: {rule: bypass, task: "*Download item"}
  source: roles/kubespray-defaults/tasks/no_proxy.yml

- commit: a790935d0
  kind: leak
  fault: the upgrade hands the proxy to kubeadm
  # A finding's step is the first that showed it, so the deploy was clean.
  finding: {rule: proxy-leak, step: upgrade, file: /etc/kubernetes/manifests/kube-apiserver.yaml}
  source: upgrade-cluster.yml
  passes: true

- commit: 03d17fea9
  kind: malformed
  fault: no_proxy is a list of characters
  finding: {rule: no-proxy-malformed, file: /etc/systemd/system/containerd.service.d/http-proxy.conf}
  source: roles/network_facts/tasks/no_proxy.yml
  passes: true

- commit: 9f2dd0962
  kind: no-proxy-for-a-request
  fault: containerd has no proxy
  flags: [--steps, deploy, --skip-tags, "master,kubelet"]
  finding: {rule: bypass, unit: containerd.service}
  source: roles/container-engine/containerd/tasks/main.yml

- commit: 067db686f
  kind: leak
  fault: tasks inherit the proxy of the node's login
  flags: [--steps, deploy, --login-proxy, --skip-tags, container-engine, -e, "{download_container: false}", --until, "*Remove taint*"]
  finding: {rule: internal-via-proxy, task: "*Remove taint*"}
  source: cluster.yml

- commit: ab2bfd7f8
  kind: incomplete
  fault: no_proxy lacks the service domains
  flags: [--steps, deploy, --until, "*containerd packages are installed"]
  finding: {rule: no-proxy-incomplete, unit: containerd.service, text: svc.cluster.local}
  source: roles/kubespray-defaults/tasks/no_proxy.yml

- commit: 9f2dd0962
  kind: incomplete
  fault: no_proxy lacks the service and pod ranges
  # The parent gives containerd no proxy at all, so it takes Docker to show the list.
  flags: [--steps, deploy, -e, container_manager=docker, --until, "*Write docker proxy drop-in"]
  finding: {rule: no-proxy-incomplete, unit: docker.service, text: 10.233.0.0/18}
  source: roles/kubespray-defaults/defaults/main.yaml

- commit: 353d44a4a
  kind: incomplete
  fault: tasks get an empty no_proxy
  flags: [--steps, deploy, -e, "crictl_download_url=https://files.intranet.test/crictl.tar.gz", --until, "*Download item"]
  finding: {rule: internal-via-proxy, target: "files.intranet.test:443"}
  source: roles/kubespray-defaults/tasks/no_proxy.yml

- commit: 1301e69c7
  kind: rerun
  fault: a new worker restarts the runtime on the old nodes
  flags: [--steps, "deploy,scale", -e, no_proxy_exclude_workers=true, --skip-tags, "master,kubelet,kubeadm"]
  finding: {rule: service-restarted, node: cp1, unit: containerd.service}
  source: roles/kubespray-defaults/tasks/no_proxy.yml

- commit: 0c80d3d9f
  kind: aborts
  fault: reset.yml never defines proxy_env
  flags: [--steps, reset, --until, "Populates no_proxy*"]
  finding: {rule: step-failed, text: proxy_env}
  source: reset.yml

- commit: 308ceee46
  kind: aborts
  fault: the result of a skipped check is read
  flags: [--steps, deploy, -e, skip_http_proxy_on_os_packages=true, --until, "Install dbus*"]
  finding: {rule: step-failed, text: need_http_proxy}
  source: roles/bootstrap-os/tasks/bootstrap-debian.yml

- commit: 910a821d0
  kind: aborts
  fault: proxy_env needs the facts that are gathered under it
  flags: [--steps, deploy, --until, "*gather os specific variables"]
  finding: {rule: step-failed, step: deploy}
  source: cluster.yml

- commit: 93951f2ed
  kind: aborts
  fault: with --tags, the play that defines proxy_env is skipped
  # The quick profile asks for the untagged plays, which a user of --tags does not.
  flags: [--steps, deploy, --skip-tags, "untagged,bootstrap-os", --until, "*gather os specific variables"]
  finding: {rule: step-failed, text: proxy_env}
  source: cluster.yml

- commit: 057e8b435
  kind: aborts
  fault: a play of scale.yml uses proxy_disable_env without loading it
  flags: [--steps, "deploy,scale", -e, skip_downloads=true, --skip-tags, "master,control-plane,kubelet", --until, include needed vars]
  finding: {rule: step-failed, step: scale, text: proxy_disable_env}
  source: scale.yml
