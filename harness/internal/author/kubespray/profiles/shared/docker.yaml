x-kubespray:
  when: {container_manager: docker}
ansible:
  vars:
    # The repositories have one version of each package.
    docker_version: latest
    docker_cli_version: latest
    docker_containerd_version: latest
x-packages:
  - &containerd
    name: containerd.io
    units: {containerd.service: /usr/bin/containerd}
  - &cli
    name: docker-ce-cli
  - &engine
    name: docker-ce
    depends: [docker-ce-cli, containerd.io]
    scripts: {preinst: groupadd --force --system docker}
    units:
      docker.service: |
        [Unit]
        After=containerd.service docker.socket
        Wants=containerd.service
        [Service]
        Type=notify
        ExecStart=/usr/bin/dockerd
        [Install]
        WantedBy=multi-user.target
      # The stand-in opens /run/docker.sock by itself, so this unit only has to exist.
      docker.socket: |
        [Socket]
        ListenStream=/run/docker-unused.sock
        [Install]
        WantedBy=sockets.target
internet:
  packages:
    - {<<: *containerd, repository: "{{ docker_debian_repo_base_url }}"}
    - {<<: *cli, repository: "{{ docker_debian_repo_base_url }}"}
    - {<<: *engine, repository: "{{ docker_debian_repo_base_url }}"}
    - {<<: *containerd, repository: "{{ docker_ubuntu_repo_base_url }}"}
    - {<<: *cli, repository: "{{ docker_ubuntu_repo_base_url }}"}
    - {<<: *engine, repository: "{{ docker_ubuntu_repo_base_url }}"}
    - {<<: *containerd, repository: "https://download.docker.com/linux/rhel", format: rpm}
    - {<<: *cli, repository: "https://download.docker.com/linux/rhel", format: rpm}
    - {<<: *engine, repository: "https://download.docker.com/linux/rhel", format: rpm}
    - {<<: *containerd, repository: "https://download.docker.com/linux/fedora", format: rpm}
    - {<<: *cli, repository: "https://download.docker.com/linux/fedora", format: rpm}
    - {<<: *engine, repository: "https://download.docker.com/linux/fedora", format: rpm}
  stand_ins:
    - name: dockerd
      package: docker-ce
      answers:
        - listen: /run/docker.sock
    # The containerd that comes with Docker pulls nothing.
    - name: containerd
      package: containerd.io
      answers:
        - service: true
    - name: docker
      package: docker-ce-cli
      answers:
        - {args: ["pull *", "image pull *", "plugin install *"], runtime_pull: "{{last}}"}
        - {args: "info *", print: " Cgroup Driver: systemd"}
        - {args: "save *", print: an image}
        # docker talks only to dockerd, which has no containers and lists no images.
        - {}
    - name: cri-dockerd
      url: "{{ downloads.cri_dockerd.url }}"
      file: cri-dockerd/cri-dockerd
      answers:
        # It hands each pull to dockerd, whose stand-in also speaks CRI.
        - exec: [sh, -c, "systemd-notify --ready && exec /lib/systemd/systemd-socket-proxyd /run/docker.sock"]
