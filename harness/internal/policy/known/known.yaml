# What is known of common programs, before any run.
#
#   kind         runtime, package-manager, control-plane or system
#   proxy        what proxygate learn proposes for its units, programs or files
#   why          the reason, which learn prints as a comment
#   client       the model of how it reads proxy variables
#   units        its systemd services, as globs
#   programs     the programs that open its connections, as a component's match.exe takes them
#   files        files to which the same proposal applies, as a component's match.file takes them
#   configs      the files of its own in which its service can be given a proxy
#   behind       services that pull images in its place when they run on the same node
#   prefix       variables with this prefix are passed on to its runtime, in place of the plain ones
#   static_pods  folders whose files it runs as pods

- name: docker
  kind: runtime
  proxy: configured
  why: &pulls A container runtime needs the proxy to pull images.
  client: go
  units: [docker.service, snap.docker.dockerd.service]
  configs: [/etc/docker/daemon.json]
  programs: [dockerd]
- name: containerd
  kind: runtime
  proxy: configured
  why: *pulls
  client: go
  units: [containerd.service, snap.microk8s.daemon-containerd.service]
  programs: [containerd]
  behind: [docker.service]
- name: crio
  kind: runtime
  proxy: configured
  why: *pulls
  client: go
  units: [crio.service, cri-o.service]
  programs: [crio]
- name: buildkit
  kind: runtime
  proxy: configured
  why: An image builder needs the proxy to pull base images.
  client: go
  units: [buildkit.service, buildkitd.service]
  programs: [buildkitd]

# These run the control plane and the runtime in one service, so the whole service gets the proxy.
- name: k3s
  kind: runtime
  proxy: configured
  why: &embeds It has a container runtime built in, which needs the proxy to pull images.
  client: go
  units: [k3s.service, k3s-agent.service, k3s-server.service, k3s-node.service]
  programs: [k3s]
  prefix: CONTAINERD_
  static_pods: [/var/lib/rancher/k3s/agent/pod-manifests]
- name: rke2
  kind: runtime
  proxy: configured
  why: *embeds
  client: go
  units: [rke2-server.service, rke2-agent.service]
  programs: [rke2]
  prefix: CONTAINERD_
  static_pods: [/var/lib/rancher/rke2/agent/pod-manifests]
- name: k0s
  kind: runtime
  proxy: configured
  why: *embeds
  client: go
  units: [k0scontroller.service, k0sworker.service]
  programs: [k0s]

- name: kubelet
  kind: control-plane
  proxy: forbidden
  why: The kubelet talks to the cluster only, and leaves pulling images to the runtime.
  client: go
  units: [kubelet.service]
  programs: [kubelet]
  static_pods: [/etc/kubernetes/manifests, /etc/kubelet.d]
- name: etcd
  kind: control-plane
  proxy: forbidden
  why: etcd talks to its peers only.
  client: go
  units: [etcd.service, etcd-events.service, etcd-member.service]
  programs: [etcd]
- name: control-plane
  kind: control-plane
  proxy: forbidden
  why: The control plane talks to nodes, pods and services, which a proxy cannot reach.
  client: go
  units: [kube-apiserver.service, kube-controller-manager.service, kube-scheduler.service, kube-proxy.service]
  programs: [kube-apiserver, kube-controller-manager, kube-scheduler, kube-proxy]
  files: [/etc/kubernetes/manifests/*]

- name: apt
  kind: package-manager
  proxy: allowed
  why: &fetches A package manager needs the proxy for any outside repository, whichever task runs it.
  client: apt
  programs: [/usr/lib/apt/methods/*]
- name: dnf
  kind: package-manager
  proxy: allowed
  why: *fetches
  client: librepo
  programs: [dnf*, microdnf]
- name: yum
  kind: package-manager
  proxy: allowed
  why: *fetches
  client: librepo
  programs: [yum, dnf*]
- name: pip
  kind: package-manager
  proxy: allowed
  why: *fetches
  client: requests
  programs: [pip3*, pip]
- name: git
  kind: package-manager
  proxy: allowed
  why: git needs the proxy for any outside repository, whichever task runs it.
  client: git
  programs: [git-remote-*]

# The system's own services start before any deployment and fetch nothing.
- name: default-environment
  kind: system
  proxy: forbidden
  why: The deployment gives the proxy to each service that needs it, so DefaultEnvironment= must not give it to all.
  units: [systemd-*, dbus*, ssh.service, sshd.service, ssh@*, sshd@*, "*getty*", user@*, user-runtime-dir@*, cron.service, crond.service, polkit*, rsyslog*]
  files: [/etc/systemd/system.conf, /etc/systemd/system.conf.d/*]
