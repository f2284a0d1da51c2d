galaxy_info:
  role_name: runtime
