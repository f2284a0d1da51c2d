description: CRI-O with crun and youki, through a deploy, a change of proxy and a reset.
ansible:
  vars:
    container_manager: crio
    crun_enabled: true
    youki_enabled: true
    # CRI-O's role reads this default of youki's role, which it cannot see.
    youki_bin_dir: "{{ bin_dir }}"
x-kubespray:
  include: [runtime-life]
  covers:
    - roles/container-engine/cri-o/*
    - roles/container-engine/crun/*
    - roles/container-engine/skopeo/*
    - roles/container-engine/youki/*
    - roles/reset/*
  seconds: 70
