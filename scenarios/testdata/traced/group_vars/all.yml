site_proxy: "{{ lab_proxy_url }}" # at site-proxy
database_password: hunter2-in-group-vars
login_exceptions: [localhost, node1] # at winning-variable
download_env:
  http_proxy: "{{ site_proxy }}" # at proxy-key
  no_proxy: localhost,127.0.0.1,node1 # at no-proxy-key
