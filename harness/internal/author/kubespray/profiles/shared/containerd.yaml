# containerd and ctr are Debian's, which the step prepare has put aside.
x-kubespray:
  when: {container_manager: containerd}
notes:
  - containerd is Debian's, under Kubespray's unit and drop-ins, but with a configuration of its own.
internet:
  stand_ins:
    - name: containerd
      url: "{{ downloads.containerd.url }}"
      answers:
        # Kubespray's configuration is for another version.
        - exec: [/opt/stand-ins/containerd, --config, /opt/stand-ins/containerd.toml, "{{args}}"]
    - name: ctr
      url: "{{ downloads.containerd.url }}"
      answers:
        - exec: [/opt/stand-ins/ctr, "{{args}}"]
    - name: nerdctl
      url: "{{ downloads.nerdctl.url }}"
      answers:
        # nerdctl fetches by itself, so its own variables count, and not containerd's.
        - {args: ["pull *", "* pull *"], pull: "{{last}}"}
        - {args: "* save *", write: {'{{option "o"}}': an image}}
        - {args: "*images *", print: "none:none"}
        - args: ["* load *", "*version *"]
