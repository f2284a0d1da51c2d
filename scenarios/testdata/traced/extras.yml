- name: Clone the extras # at unincluded-task
  ansible.builtin.command: git clone "{{ extras_repository }}" /opt/extras
