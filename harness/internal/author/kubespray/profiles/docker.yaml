description: Docker with cri-dockerd, through a deploy, a change of proxy and a reset.
ansible:
  vars: {container_manager: docker}
x-kubespray:
  include: [runtime-life]
  covers:
    - roles/container-engine/docker/*
    - roles/container-engine/cri-dockerd/*
    - roles/reset/*
  seconds: 70
