# RHEL's subscription-manager, for the nodes of the group rhel. /var/lib/rhsm/registered marks a registered node.

x-server: &server 'https://{{field "/etc/rhsm/rhsm.conf" "hostname"}}/subscription/status'
x-registered: &registered '{{exists "/var/lib/rhsm/registered"}}'

internet:
  files:
    - {url: "https://subscription.rhsm.redhat.com/subscription/*"}
    - {url: "https://satellite.intranet.test/subscription/*"}
  stand_ins:
    - name: subscription-manager
      nodes: [rhel]
      file: /sbin/subscription-manager
      client: urllib
      # The real program puts its file before the environment, and uses no proxy that lacks a port.
      env:
        https_proxy: >-
          {{$file := "/etc/rhsm/rhsm.conf"}}{{if and (field $file "proxy_hostname") (field $file "proxy_port") -}}
          http://{{with field $file "proxy_user"}}{{urlquery .}}:{{urlquery (field $file "proxy_password")}}@{{end -}}
          {{field $file "proxy_hostname"}}:{{field $file "proxy_port"}}{{end}}
        no_proxy: '{{field "/etc/rhsm/rhsm.conf" "no_proxy"}}'
      answers:
        # It stores each value unchecked, and refuses an option that it does not know.
        - args: "config *"
          exec:
            - python3
            - -c
            - |
              import configparser, sys
              file = configparser.RawConfigParser()
              file.read("/etc/rhsm/rhsm.conf")
              for argument in sys.argv[2:]:
                  option, _, value = argument.partition("=")
                  section, _, key = option.lstrip("-").partition(".")
                  if not file.has_option(section, key):
                      sys.exit("no such option: " + option)
                  file.set(section, key, value)
              with open("/etc/rhsm/rhsm.conf", "w") as out:
                  file.write(out)
            - "{{args}}"
        - {args: "register *", fetch: *server, write: {/var/lib/rhsm/registered: ""}}
        - {args: "unregister *", when: *registered, fetch: *server, remove: /var/lib/rhsm/registered}
        - args: "repos --list"
          when: *registered
          fetch: *server
          print: |
            Repo ID: rhel-8-for-x86_64-baseos-rpms
            Enabled: 0
            Repo ID: rhel-8-for-x86_64-appstream-rpms
            Enabled: 0
        - {when: *registered, fetch: *server}
        - {print_error: This system is not yet registered., exit: 1}

steps:
  - name: prepare-subscription
    run: |
      [ -e /sbin/subscription-manager ] || exit 0
      mkdir -p /etc/rhsm/syspurpose /var/lib/rhsm
      printf '%s\n' '[server]' 'hostname = subscription.rhsm.redhat.com' proxy_{hostname,port,scheme,user,password}' =' 'no_proxy =' >/etc/rhsm/rhsm.conf
      # Given Python's dbus, Ansible registers through a daemon and passes the stand-in by.
      # So only release 8 starts unregistered: it is never the real image, and can do without that module.
      if grep -q platform:el8 /etc/os-release; then rm -rf /usr/lib/python3/dist-packages/dbus; else touch /var/lib/rhsm/registered; fi

x-kubespray:
  probes:
    - {name: subscription, run: "[ ! -e /sbin/subscription-manager ] || /sbin/subscription-manager refresh"}
