# A site where only the workers are behind the proxy.
http_proxy: "{{ lab_proxy_url }}"
https_proxy: "{{ lab_proxy_url }}"
