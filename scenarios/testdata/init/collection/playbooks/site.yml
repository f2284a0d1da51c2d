- hosts: cluster
  gather_facts: false
  become: true
  roles: [acme.mesh.mesh]
