- hosts: all
  gather_facts: false
  vars:
    no_proxy: [localhost, n1]
  tasks:
    - name: Download through the proxy
      get_url: {url: "https://dl.example.test/tool", dest: "/tmp/{{ item }}"}
      environment: {https_proxy: "{{ https_proxy }}"}
      loop: [one, two]
    - name: Download with no proxy
      get_url: {url: "https://dl.example.test/tool", dest: /tmp/three}
    - name: Make a folder for the drop-in
      file: {path: /etc/systemd/system/ssh.service.d, state: directory, mode: "755"}
    - name: Write the drop-in
      template: {src: proxy.conf.j2, dest: /etc/systemd/system/ssh.service.d/proxy.conf}
    - name: Download nothing
      get_url: {url: "https://dl.example.test/tool", dest: /tmp/four}
      when: inventory_hostname == "other"
    - name: Stop here
      command: "true"
    - name: Never run
      command: "false"
