# What Kubespray must be told to run in the lab.

ansible:
  vars:
    container_manager: containerd # the default was docker until 2021
    etcd_deployment_type: host
    ansible_remote_tmp: "{{ '/root' if lab_user | default('') == 'root' else '~' }}/.ansible/tmp" # a path with no ~ saves a call over SSH for each copy
    download_keep_remote_cache: true
    # A step that sets only http_proxy gives this as proxy_env. A correct download over HTTPS would otherwise count as a bypass.
    gate_download_env:
      http_proxy: "{{ http_proxy | default('') }}"
      https_proxy: "{{ http_proxy | default('') }}"
      no_proxy: "{{ no_proxy | default('') }}"
    # The preinstall role defines this one, and many profiles leave that role out.
    kubelet_flexvolumes_plugins_dir: /var/lib/kubelet/volumeplugins

x-kubespray:
  vars:
    # The lab gives the nodes their names and their DNS.
    override_system_hostname: false
    resolvconf_mode: none
    # Nothing in the lab gets better by waiting.
    download_retries: 1
    pkg_install_retries: 1
    retry_stagger: 1
    # No real secret is here, and a failed download should say why.
    unsafe_show_logs: true
