# The baseline of TestBesideMolecule, which sets DEPLOYER and HOST_VARS.
driver:
  name: default
platforms:
  - {name: cp1, groups: [control_plane]}
  - {name: w1, groups: [workers]}
prerun: false
provisioner:
  name: ansible
  config_options:
    defaults: {gathering: explicit, internal_poll_interval: 0.02, module_compression: ZIP_STORED, interpreter_python: /usr/bin/python3}
    connection: {pipelining: true}
  connection_options:
    ansible_connection: community.docker.docker
  inventory:
    host_vars: ${HOST_VARS}
    group_vars:
      all:
        lab_proxy_url: http://proxy.lab.test:3128
        http_proxy: http://proxy.lab.test:3128
  playbooks:
    converge: ${DEPLOYER}/cluster.yml
    side_effect: ${DEPLOYER}/upgrade.yml
scenario:
  test_sequence: [create, converge, side_effect, destroy]
