# Saved by proxygate, with the proxy's password redacted.
version: 1
name: cluster
nodes:
  - {name: n1}
internet:
  direct: serve
  files:
    - {url: 'https://dl.example.test/tool', text: hello}
internal: [corp.test]
steps:
  - name: deploy
    run: |
      cat > /etc/systemd/system/agent.service <<END
      [Service]
      Environment="https_proxy=$LAB_PROXY_URL" "no_proxy=localhost,n1,$LAB_ADDRESS,corp.test"
      ExecStartPre=/usr/bin/curl -fsS https://dl.example.test/tool
      ExecStart=/usr/bin/sleep infinity
      END
      systemctl start agent
      curl -fsS -x "$LAB_PROXY_URL" https://dl.example.test/tool
  - name: upgrade
    run: |
      true
components:
  - name: agent
    match: {unit: agent.service}
    proxy: required
  - name: downloads
    match: {exe: curl}
    proxy: allowed
  - name: control-plane
    match: {file: /etc/kubernetes/manifests/*}
    proxy: forbidden
