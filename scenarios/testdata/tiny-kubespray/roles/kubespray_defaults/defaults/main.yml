fetch_env:
  http_proxy: "{{ http_proxy }}"
  no_proxy: "localhost,127.0.0.1"
