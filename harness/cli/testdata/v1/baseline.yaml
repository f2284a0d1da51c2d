# Findings that are known and accepted, for proxygate's --baseline.
version: 1
accept:
  - rule: bypass
    scenario: cluster
    component: downloads
    exe: /usr/bin/curl
    target: dl.example.test:443
    reason: known; see the tracker
  - rule: no-proxy-malformed
    scenario: cluster
    component: agent
    unit: agent.service
    file: /etc/systemd/system/agent.service
    cause: separator
    reason: known; see the tracker
  - rule: proxy-leak
    scenario: cluster
    component: control-plane
    file: /etc/kubernetes/manifests/api.yaml
    cause: https_proxy
    reason: known; see the tracker
