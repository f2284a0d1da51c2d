# The steps that --steps chooses from. The cluster depth runs them as they are, and the quick profile narrows them.

steps:
  - {name: deploy, playbook: cluster.yml}
  - {name: upgrade, playbook: upgrade-cluster.yml, expect: {settings: unchanged}}
  - {name: scale, playbook: scale.yml, expect: {restarts: none}}
  - {name: change-proxy, playbook: cluster.yml, proxy: second}
  - {name: unset-proxy, playbook: cluster.yml, proxy: none, expect: {settings: absent}}
  - {name: reset, playbook: reset.yml, vars: {reset_confirmation: "yes"}, expect: {settings: absent}}

x-kubespray:
  steps:
    upgrade: {probes: [pull-outside, pull-intranet]}
    scale: {optional: true}
    change-proxy: {optional: true}
    unset-proxy: {optional: true}
    reset: {optional: true}
