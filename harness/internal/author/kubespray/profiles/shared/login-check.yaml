# Shows a play that does not blank the login's proxy. Some plays call no client, but nearly all call systemctl.

notes: ["systemctl is wrapped: in a task that has inherited the login's proxy, a stand-in of that name is called first."]

internet:
  stand_ins:
    - {name: systemctl, nodes: "*", file: /opt/stand-ins/systemctl, answers: [{print: ""}]}

components:
  - {name: cluster-plays, proxy: forbidden, optional: true, match: {exe: /opt/stand-ins/systemctl}}

steps:
  # A task that was given proxy_env has another no_proxy than the login, and is left alone.
  - name: prepare
    run: |
      install /dev/stdin /usr/local/bin/systemctl <<SCRIPT
      #!/bin/sh
      [ -z "\$LAB_TASK" ] || [ "\$no_proxy" != "$(. /etc/environment; echo "$no_proxy")" ] || /opt/stand-ins/systemctl >/dev/null
      exec /usr/bin/systemctl "\$@"
      SCRIPT

x-kubespray:
  when: {gate_login_proxy: true}
