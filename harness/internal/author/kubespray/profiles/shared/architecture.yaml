# In older revisions only the preinstall role defines this variable, and many profiles leave that role out.

ansible:
  vars:
    host_architecture: "{{ 'arm64' if ansible_architecture == 'aarch64' else 'amd64' }}"

x-kubespray:
  when: {host_architecture: ""}
