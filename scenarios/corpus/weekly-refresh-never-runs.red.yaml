version: 1
description: >-
  The installer leaves a download to a weekly timer, whose service has no proxy and never runs in the lab.
nodes:
  - {name: n1}
internet:
  files:
    - {url: "https://dl.example.test/v1.0/plugin", text: plugin}
    - {url: "https://dl.example.test/v1.0/plugin.sha256", text: 5e689e2b01672bf33996e75d5e372ff60c536ce1599a1458e867cd8f4bef5160}
    - {url: "https://updates.example.test/channel", text: stable}
    - {url: "https://inventory.corp.test/nodes", text: n1}
internal: [corp.test]
steps:
  - name: install
    copy: [{from: ../../fixtures/installer, to: /opt/installer}]
    run: |
      export FAULT=weekly-refresh-never-runs
      https_proxy=$LAB_PROXY_URL no_proxy=corp.test /opt/installer/install.sh
components:
  - {name: agent, match: {unit: agent.service}, proxy: required}
  - {name: store, match: {unit: store.service}, proxy: forbidden}
  - {name: downloads, match: {exe: curl}, proxy: allowed}
rules: {work-pending: error}
