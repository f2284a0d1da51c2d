# The spec replaces each FAULT variable with true or false.
version: 1
nodes: [{name: n1}]
internal: [corp.test]
internet:
  direct: serve
  files:
    - {url: "http://su.example.test/", text: ok}
    - {url: "http://cleared.example.test/", text: ok}
    - {url: "http://wrapper.example.test/", text: ok}
    - {url: "http://service.example.test/", text: ok}
    - {url: "http://wiki.corp.test/", text: ok}
steps:
  - name: lose the proxy
    run: |
      list=localhost,n1,$LAB_ADDRESS,corp.test
      cat >/opt/fetch.py <<'END'
      #!/usr/bin/python3
      import os, subprocess, sys
      env = {"PATH": os.defpath} if sys.argv[1] == "true" else None
      subprocess.run(["curl", "-fsS", "http://wrapper.example.test/"], env=env, check=True)
      END
      chmod +x /opt/fetch.py
      (
        export http_proxy=$LAB_PROXY_URL no_proxy=$list
        if $FAULT; then login=--login clear=-i; fi
        su $login root -c 'curl -fsS http://su.example.test/'
        env $clear /usr/bin/curl -fsS http://cleared.example.test/
        /opt/fetch.py $FAULT
      )
      printf 'http_proxy=%s\nftp_proxy=ftp://proxy.lab.test:3128/\nno_proxy=%s,<local>,169.254/16\n' $LAB_PROXY_URL $list >/etc/environment
      printf '[Service]\nType=oneshot\nExecStart=/usr/bin/curl -fsS http://service.example.test/\n' >/etc/systemd/system/job.service
      $FAULT || echo EnvironmentFile=/etc/environment >>/etc/systemd/system/job.service
      systemctl daemon-reload
      systemctl start job
  - name: configure
    run: |
      list=localhost,n1,$LAB_ADDRESS,corp.test
      echo "proxy = $LAB_PROXY_URL" >/root/.curlrc
      $FAULT || echo "noproxy = $list" >>/root/.curlrc
      curl -fsS http://wiki.corp.test/

      service() { printf '[Service]\nEnvironment=HTTPS_PROXY=%s NO_PROXY=%s\nExecStart=%s\n' $2 $list "$3" >/etc/systemd/system/$1.service; }
      service aliased http://gateway:3128 '/bin/sleep infinity'
      $FAULT || echo "$(getent ahostsv4 proxy.lab.test | awk '{ print $1; exit }') gateway" >>/etc/hosts
      service forwarded http://$LAB_ADDRESS:3142 '/bin/sleep infinity'
      $FAULT || systemd-run -q --unit=forwarder python3 -m http.server --bind $LAB_ADDRESS 3142
      $FAULT || until curl -qso /dev/null http://$LAB_ADDRESS:3142/; do sleep 0.1; done

      cat >/opt/launch <<'END'
      #!/usr/bin/perl
      $ENV{NO_PROXY} .= ",.svc";
      exec "/bin/sleep", "infinity";
      END
      chmod +x /opt/launch
      service launched $LAB_PROXY_URL /opt/launch
      systemctl daemon-reload
      systemctl start aliased forwarded launched
      until [ "$(cat /proc/$(systemctl show -P MainPID launched)/comm)" = sleep ]; do sleep 0.1; done
  - name: add an exception
    run: |
      sed -i 's/NO_PROXY=/&n2,/' /etc/systemd/system/launched.service
      systemctl daemon-reload
      $FAULT || systemctl restart launched
      until [ "$(cat /proc/$(systemctl show -P MainPID launched)/comm)" = sleep ]; do sleep 0.1; done
