# A comment that starts with "at" names a line for the specs.
- name: Prepare # at first-play
  hosts: all
  roles:
    - facts
    - agent
  tasks:
    - name: Fetch without the proxy # at bare-task
      ansible.builtin.command: curl -s http://dl.example.test/bare
      failed_when: false

    - name: Fetch with the proxy # at proxied-task
      ansible.builtin.command: curl -s http://dl.example.test/good
      environment: "{{ download_env }}" # at own-environment

    - name: Keep the proxy away
      environment: # at withholding-block
        http_proxy: ""
      block:
        - name: Fetch inside the block # at withheld-task
          ansible.builtin.command: curl -s http://dl.example.test/withheld
          failed_when: false

    - name: Fetch on Red Hat # at skipped-task
      ansible.builtin.get_url: {url: "http://dl.example.test/rpm", dest: /root/rpm}
      when: ansible_facts.os_family == "RedHat"

    - name: Add the extras
      ansible.builtin.include_tasks: extras.yml
      when: with_extras | default(false)

    - name: Tell logins # at login-lines
      ansible.builtin.lineinfile: {path: /etc/environment, line: "{{ item }}"}
      loop:
        - "http_proxy={{ site_proxy }}"
        - "no_proxy={{ login_exceptions }}"

- name: Start the control plane
  hosts: all
  gather_facts: false
  environment: "{{ download_env }}" # at leaking-play
  tasks:
    - name: Write the manifest # at program-task
      ansible.builtin.script: write-manifest.sh

- name: Set up the storage nodes
  hosts: storage
  tasks:
    - name: Install the storage tools # at hostless-task
      ansible.builtin.apt: {name: nfs-common}
