- hosts: fleet
  gather_facts: false
  roles: [acme.base, acme.net.routes]
  tasks:
    - name: Note the rank
      community.general.ini_file: {path: /etc/rank.ini, section: host, option: rank, value: "{{ rank }}"}
