# What every node has before Kubespray first sees it.

internet:
  packages:
    - {repository: "{{ gate_apt_mirror }}", name: "*"}
  images:
    - {name: "{{ kube_image_repo }}/*"}
    - {name: "{{ kubeadm_image_repo }}/*"}

notes:
  - >-
    Programs, system packages and images are stand-ins, and the checksums of downloads are not checked.
    What a stand-in does says nothing of the real program; the environment that it was handed does.

steps:
  - name: prepare
    run: |
      mkdir -p /opt/stand-ins /etc/kubernetes/manifests /etc/kubernetes/ssl /root/.kube
      # Kubespray must find a node with no runtime. Debian's containerd is put aside, for a stand-in to start.
      if [ -x /usr/bin/containerd ]; then
        cp /usr/bin/containerd /usr/bin/ctr /opt/stand-ins/
        systemctl disable --now --quiet containerd
        dpkg --purge containerd runc >/dev/null
        systemctl daemon-reload
        printf '%s\n' 'version = 2' '[plugins."io.containerd.grpc.v1.cri".containerd]' 'snapshotter = "native"' >/opt/stand-ins/containerd.toml
      fi
      if command -v apt-get >/dev/null; then
        # In 2020 a node without this was given Python 2.
        ln -sf python3 /usr/bin/python
        # The pin keeps the mirror's empty packages from replacing real ones.
        printf 'Package: *\nPin: origin "%s"\nPin-Priority: 50\n' "$gate_apt_host" >/etc/apt/preferences.d/stand-ins
        echo "deb $gate_apt_mirror $(. /etc/os-release; echo "${VERSION_CODENAME:-stable}") main" >/etc/apt/sources.list
      fi

x-kubespray:
  every_node:
    # These are real: the runtime, and what Ansible's modules call.
    packages: [containerd, gnupg, openssl, python3-yaml]
