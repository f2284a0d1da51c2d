version: 1
nodes: [{name: n1}]
ansible:
  vars: {for_docker: false}
internet:
  files: [{url: "https://dl.example.test/install", text: installer}]
steps:
  - {name: deploy, playbook: site.yml}
