- hosts: all
  gather_facts: false
  roles: [download, agent, gpu]
