version: 1
description: >-
  Both plays run, and download through the proxy.
nodes:
  - {name: w1, groups: [workers]}
internet:
  files:
    - {url: "https://dl.example.test/*", text: program}
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/workers.yml
rules: {nothing-tested: error}
