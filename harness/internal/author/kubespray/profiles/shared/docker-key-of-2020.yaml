# Until 2021 the fingerprint of Docker's key had no variable of its own, so the whole entry is replaced.

x-kubespray:
  when: {container_manager: docker, downloads.containerd.url: ""}
  vars:
    docker_repo_key_info: {pkg_key: apt_key, url: "{{ docker_debian_repo_gpgkey }}", repo_keys: ["{{ docker_debian_repo_repokey }}"]}
