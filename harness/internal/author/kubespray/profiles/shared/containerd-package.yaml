# Until 2021, Kubespray installed containerd from Docker's repository.
x-kubespray:
  when: {container_manager: containerd, downloads.containerd.url: ""}
ansible:
  vars:
    containerd_version: latest
internet:
  packages:
    - repository: "{{ containerd_debian_repo_base_url }}"
      name: containerd.io
      units:
        containerd.service: |
          [Service]
          Type=notify
          ExecStart=/usr/bin/containerd
          [Install]
          WantedBy=multi-user.target
  stand_ins:
    - {name: containerd, package: containerd.io}
    - {name: ctr, package: containerd.io}
    - {name: runc, package: containerd.io, version: runc version 1.0.0}
