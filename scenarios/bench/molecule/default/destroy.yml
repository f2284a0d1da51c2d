- hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the nodes
      command: docker rm --force --volumes {{ groups.all | map('extract', hostvars, 'ansible_docker_host') | join(' ') }}
