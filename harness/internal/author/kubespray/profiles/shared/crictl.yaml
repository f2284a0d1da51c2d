internet:
  stand_ins:
    - name: crictl
      url: "{{ downloads.crictl.url }}"
      answers:
        - {args: ["pull *", "* pull *"], runtime_pull: "{{last}}"}
        - {args: "* -o json", print: '{"items": []}'}
        # crictl talks only to the runtime, which has no pods and lists no images.
        - {}
