# Until 2022, Kubespray installed CRI-O as a package, and left it to the preinstall role to read the package lists.
x-kubespray:
  when: {container_manager: crio, downloads.crio.url: ""}
steps:
  - name: prepare
    run: |
      if command -v apt-get >/dev/null; then apt-get -o "Acquire::http::proxy=$LAB_PROXY_URL" update; fi
