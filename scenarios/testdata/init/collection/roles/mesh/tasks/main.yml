- name: Fetch the install script
  get_url: {url: "https://get.example.test/", dest: /usr/local/bin/mesh-install, mode: "0755"}
- name: Run the install script
  command: /usr/local/bin/mesh-install
- name: Set the service's variables
  lineinfile: {path: /etc/default/mesh, line: "{{ item }}"}
  loop: "{{ mesh_service_envs | default([]) }}"
- name: Start the service
  systemd: {name: mesh, state: restarted, daemon_reload: true}
- name: Wait for the service
  wait_for: {port: "{{ mesh_port }}"}
