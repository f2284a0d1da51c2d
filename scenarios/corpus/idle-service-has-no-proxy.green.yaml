version: 1
description: >-
  The agent's unit reads its settings, though it fetches nothing in the run.
nodes:
  - {name: n1}
internet:
  files:
    - {url: "https://dl.example.test/v1.0/plugin", text: plugin}
    - {url: "https://dl.example.test/v1.0/plugin.sha256", text: 5e689e2b01672bf33996e75d5e372ff60c536ce1599a1458e867cd8f4bef5160}
steps:
  - name: install
    copy: [{from: ../../fixtures/installer, to: /opt/installer}]
    run: |
      IDLE=1 https_proxy=$LAB_PROXY_URL /opt/installer/install.sh
components:
  - {name: agent, match: {unit: agent.service}, proxy: configured}
  - {name: downloads, match: {exe: curl}, proxy: allowed}
