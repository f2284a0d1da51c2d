- name: Fetch the agent
  command: curl -fsS http://apps.example.test/agent
  environment: "{{ fetch_env }}"
- name: Fetch the agent's old plugin
  command: curl -fsS http://apps.example.test/plugin
