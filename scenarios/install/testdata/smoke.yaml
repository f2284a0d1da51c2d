version: 1
description: One proxied download, one bypass by a service and one malformed drop-in.
nodes:
  - {name: n1, image: debian12}
internet:
  direct: serve
  files:
    - {url: "https://dl.example.test/tool", text: hello}
    - {url: "http://direct.example.test/tool", text: hello}
    - {url: "https://local.example.test/tool", path: tool.txt}
steps:
  - name: proxied
    run: |
      test "$(curl -fsS -x "$LAB_PROXY_URL" https://dl.example.test/tool)" = hello
      test "$(curl -fsS -x "$LAB_PROXY_URL" https://local.example.test/tool)" = "from the client"
  - name: bypass
    run: |
      cat >/etc/systemd/system/fetch.service <<UNIT
      [Service]
      Type=oneshot
      ExecStart=/usr/bin/curl -fsS http://direct.example.test/tool
      UNIT
      systemctl daemon-reload
      systemctl start fetch
  - name: drop-in
    run: |
      mkdir -p /etc/systemd/system/fetch.service.d
      cat >/etc/systemd/system/fetch.service.d/proxy.conf <<UNIT
      [Service]
      Environment="http_proxy=$LAB_PROXY_URL" "no_proxy=['localhost', 'n1']"
      UNIT
      systemctl daemon-reload
