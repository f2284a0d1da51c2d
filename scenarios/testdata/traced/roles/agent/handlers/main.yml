- name: Refresh the package lists # at idle-handler
  ansible.builtin.apt: {update_cache: true}
