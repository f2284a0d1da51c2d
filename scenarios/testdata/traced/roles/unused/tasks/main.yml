- name: Install with pip # at unused-role
  action: pip name=requests

- name: Say hello
  ansible.builtin.debug: {msg: hello}
