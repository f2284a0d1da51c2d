# Since 2021, Kubespray unpacks containerd from a release's archive.
x-kubespray:
  when: {container_manager: containerd, downloads.containerd.url: "?*"}
internet:
  stand_ins:
    - {name: containerd, file: bin/containerd}
    - {name: ctr, file: bin/ctr}
