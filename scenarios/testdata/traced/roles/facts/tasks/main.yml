- name: Work out the exceptions
  ansible.builtin.set_fact:
    exceptions: "{{ 'localhost,node1' | list }}" # at faulty-fact
