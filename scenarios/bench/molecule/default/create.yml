- hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the nodes
      command: {argv: "{{ hostvars[item].run | string | from_yaml }}"}
      loop: "{{ groups.all }}"
    - name: Wait for systemd
      command: {argv: [docker, exec, "{{ hostvars[item].ansible_docker_host }}", sh, -c, "{{ hostvars[item].booted }}"]}
      loop: "{{ groups.all }}"
