x-kubespray:
  when: {container_manager: crio}
x-unit: &unit |
  [Service]
  Type=notify
  EnvironmentFile=-/etc/sysconfig/crio
  ExecStart=/usr/local/bin/crio
  [Install]
  WantedBy=multi-user.target
  Alias=cri-o.service
x-answers: &answers
  - {when: "{{eq (len args) 0}}", listen: /run/crio/crio.sock}
  - {args: "status info *", print: "cgroup driver: systemd"}
  - args: ["status *", "wipe *"]
x-unused: &unused "#!/bin/sh\n"
internet:
  packages:
    # Until 2022, Kubespray installed CRI-O as a package.
    - repository: "{{ gate_apt_mirror }}"
      name: cri-o
      units: {crio.service: *unit}
  stand_ins:
    - {name: packaged-crio, package: cri-o, file: /usr/local/bin/crio, answers: *answers}
    - name: crio
      url: "{{ downloads.crio.url }}"
      file: cri-o/bin/crio
      answers: *answers
      # What one release or another copies out of the archive.
      beside:
        cri-o/contrib/crio.service: *unit
        cri-o/contrib/policy.json: "{}"
        cri-o/bin/conmon: *unused
        cri-o/bin/conmonrs: *unused
        cri-o/bin/crio-conmon: *unused
        cri-o/bin/crio-conmonrs: *unused
        cri-o/bin/crio-crun: *unused
        cri-o/bin/crio-runc: *unused
        cri-o/bin/crio-status: "#!/bin/sh\necho 'cgroup driver: systemd'\n"
        cri-o/bin/crun: *unused
        cri-o/bin/pinns: *unused
        cri-o/bin/runc: *unused
    - name: skopeo
      url: "{{ downloads.skopeo.url }}"
      answers:
        # skopeo fetches by itself, and not through CRI-O.
        - {args: "copy *docker://* *", pull: '{{find "docker://(\\S+) " (join " " args)}}'}
        - {args: "copy containers-storage:* docker-archive:*", write: {'{{replace "^docker-archive:" "" last}}': an image}}
        - args: "copy docker-archive:* containers-storage:*"
