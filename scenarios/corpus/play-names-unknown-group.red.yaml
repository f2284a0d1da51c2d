version: 1
description: >-
  The workers' play names a group that does not exist, so Ansible skips it and reports success.
nodes:
  - {name: w1, groups: [workers]}
internet:
  files:
    - {url: "https://dl.example.test/*", text: program}
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/workers.yml
    vars: {fault: play-names-unknown-group}
rules: {nothing-tested: error}
