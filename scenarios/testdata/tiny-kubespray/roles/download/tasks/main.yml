- name: Fetch kubeadm
  command: curl -fsS -o /dev/null {{ downloads.kubeadm.url }}
  environment: "{{ fetch_env }}"
