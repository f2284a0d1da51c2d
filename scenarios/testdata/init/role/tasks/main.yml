- name: Fetch the key
  get_url: {url: "https://apt.example.test/acme/key.asc", dest: /etc/apt/keyrings/acme.asc}
- name: Add the repository
  copy:
    content: "deb [signed-by=/etc/apt/keyrings/acme.asc] https://apt.example.test/acme stable main\n"
    dest: /etc/apt/sources.list.d/acme.list
- name: Install the runtime
  apt: {name: "{{ runtime_packages }}", update_cache: true}
- name: Start the runtime
  service: {name: containerd, state: restarted}
