# The spec replaces each FAULT variable with true or false.
version: 1
nodes: [{name: n1}]
internet:
  direct: serve
  files:
    - {url: "http://sudo.example.test/", text: ok}
    - {url: "http://su.example.test/", text: ok}
    - {url: "http://cleared.example.test/", text: ok}
    - {url: "http://path.example.test/", text: ok}
    - {url: "http://kept.example.test/", text: ok}
    - {url: "http://wrapper.example.test/", text: ok}
    - {url: "http://exec.example.test/", text: ok}
    - {url: "http://become.example.test/", text: ok}
steps:
  - name: shell
    run: |
      printf '#!/bin/sh\n! $FAULT || unset http_proxy\ncurl -fsS "$1"\necho fetched\n' >/opt/calls
      printf '#!/bin/sh\n! $FAULT || unset http_proxy\nexec curl -fsS "$1"\n' >/opt/execs
      chmod +x /opt/calls /opt/execs
      export http_proxy=$LAB_PROXY_URL no_proxy=n1,$LAB_ADDRESS
      if $FAULT; then login=--login clear=-i; else keep=--preserve-env; fi
      sudo $keep curl -fsS http://sudo.example.test/
      su $login root -c 'curl -fsS http://su.example.test/'
      env $clear /usr/bin/curl -fsS http://cleared.example.test/
      env $clear PATH="$PATH" HOME=/root curl -fsS http://path.example.test/
      sudo --preserve-env env $clear /usr/bin/curl -fsS http://kept.example.test/
      /opt/calls http://wrapper.example.test/
      /opt/execs http://exec.example.test/

      # Ansible's ssh session gets the proxy, and sudo does not read the file again.
      printf 'http_proxy=%s\nno_proxy=%s\n' $http_proxy $no_proxy >/etc/environment
      sed -i /pam_env/d /etc/pam.d/sudo
      $FAULT || echo 'Defaults env_keep += "http_proxy no_proxy"' >/etc/sudoers.d/proxy
  - {name: become, playbook: become.yml}
