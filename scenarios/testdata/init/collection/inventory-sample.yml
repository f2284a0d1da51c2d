cluster:
  children:
    leaders:
      hosts: {192.0.2.10: , 192.0.2.11: }
  vars:
    ansible_user: ops
    mesh_port: 7400
    # mesh_service_envs: ["NAME=value"]
