runtime_packages: [acme-containerd, acme-tools]
