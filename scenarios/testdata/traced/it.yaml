version: 1
nodes: [{name: node1}]
ansible: {image: ansible-debian12, groups: [storage]}
internet: {files: [{url: "http://dl.example.test/*", text: hello}]}
steps:
  - name: deploy
    playbook: site.yml
  - name: probe # at run-step
    run: curl -s http://dl.example.test/probe || true
components:
  - {name: api, match: {file: /etc/kubernetes/manifests/*}, proxy: forbidden}
  - {name: downloads, match: {exe: curl}, proxy: required}
