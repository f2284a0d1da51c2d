- hosts: all
  gather_facts: false
  tasks:
    - name: Get the installer
      ansible.builtin.get_url: {url: "https://dl.example.test/install", dest: /opt/install}
      environment: {https_proxy: "{{ lab_proxy_url }}"}
    - name: Write the units
      ansible.builtin.copy:
        dest: /etc/systemd/system/{{ item }}.service
        content: |
          [Service]
          ExecStart=/bin/sleep infinity
          {% if item == 'docker' and for_docker %}
          Environment=HTTPS_PROXY={{ lab_proxy_url }} NO_PROXY=n1,10.77.0.0/24
          {% endif %}
      loop: [docker, containerd]
    - name: Start them
      ansible.builtin.systemd: {name: "{{ item }}", state: started, daemon_reload: true}
      loop: [docker, containerd]
