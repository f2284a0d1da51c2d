- name: Fetch the driver
  command: curl -fsS http://apps.example.test/driver
  environment: "{{ fetch_env }}"
  when: gpu | default(false)
