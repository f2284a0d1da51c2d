- hosts: all
  gather_facts: false
  tasks:
    - name: Fetch as another user
      ansible.builtin.uri: {url: "http://become.example.test/"}
      become: true
      become_user: nobody
