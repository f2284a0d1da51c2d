- hosts: builders
  gather_facts: false
  become: true
  tasks:
    - name: Install the tools
      apt: {name: [dnf, skopeo], update_cache: true, install_recommends: false}
    - name: Make its folder
      file: {path: /etc/yum.repos.d, state: directory}
    - name: Add the repository
      copy:
        content: "[acme]\nbaseurl=https://rpm.example.test/{{ flavour }}\ngpgcheck=0\n"
        dest: /etc/yum.repos.d/acme.repo
    - name: Install the agent
      command: dnf --assumeyes --releasever=1 install acme-agent
    - name: Fetch the image
      command: skopeo copy docker://{{ registry }}/acme/{{ flavour }}:1.2 dir:/var/tmp/image
