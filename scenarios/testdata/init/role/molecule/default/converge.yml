- hosts: all
  gather_facts: false
  roles: [acme.runtime]
