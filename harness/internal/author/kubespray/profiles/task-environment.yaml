description: Each variable of proxy_env, for programs that read only the lower-case names and for those that read only the upper-case ones.
notes: ["Of Kubespray, only the plays that work out the variables run. The downloads are the profile's own."]

nodes:
  - {name: cp1, groups: [kube_control_plane, kube_node, etcd]}

internet:
  files:
    - {url: &plain "http://files.example.test/tool"}
    - {url: &secure "https://files.example.test/tool"}
    - {url: &intranet "http://files.intranet.test/tool"}

ansible:
  vars: {tool_urls: [*plain, *secure, *intranet]}

components:
  - {name: downloads, proxy: required, match: {exe: wget}}

# Ansible's own downloads read both spellings, and so would not show the loss of one.
steps:
  - name: deploy
    playbook: use-proxy-env.yml
    skip_tags: [bootstrap_os]
    plays: |
      - import_playbook: playbooks/boilerplate.yml
      - import_playbook: playbooks/internal_facts.yml
      - hosts: all
        gather_facts: false
        environment: "{{ proxy_env }}"
        roles: [kubespray_defaults]
        tasks:
          - name: Download with the lower-case variables of proxy_env
            shell: wget -qO- --tries=1 {{ tool_urls | join(' ') }}
          - name: Download with the upper-case variables of proxy_env
            shell: http_proxy=$HTTP_PROXY https_proxy=$HTTPS_PROXY no_proxy=$NO_PROXY wget -qO- --tries=1 {{ tool_urls | join(' ') }}

x-kubespray:
  variables: [proxy_env]
  seconds: 10
  absent: [cluster-clients, container-runtime, control-plane, etcd, kubeadm, kubelet, kubelet-unit, package-manager]
  steps:
    deploy: {probes: none}
