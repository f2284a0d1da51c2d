- name: Install the agent's unit
  ansible.builtin.copy:
    dest: /etc/systemd/system/agent.service
    content: "[Service]\nExecStart=/bin/sleep infinity\n"

- name: Make the drop-in folder
  ansible.builtin.file: {path: /etc/systemd/system/agent.service.d, state: directory}

- name: Write the drop-ins # at writing-task
  ansible.builtin.template: {src: "{{ item }}.j2", dest: "/etc/systemd/system/agent.service.d/{{ item }}"}
  loop: [proxy.conf, limits.conf]

- name: Write the client's settings
  ansible.builtin.template: {src: client.conf.j2, dest: /etc/agent-client.conf}
  when: agent_offline
