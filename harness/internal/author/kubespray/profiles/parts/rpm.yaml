# The repository of nodes that use dnf or zypper, and probes that make those use their settings.

x-repository: &distribution {repository: "https://packages.distribution.test/rpm", format: rpm}

internet:
  packages:
    # The low version keeps an upgrade from replacing a real image's packages with empty ones.
    - {<<: *distribution, name: "*", version: "0.1"}
    # Tasks name these themselves.
    - {<<: *distribution, name: epel-release, version: "0.1"}
    - {<<: *distribution, name: libselinux-python3, version: "0.1"}
    - {<<: *distribution, name: python-xml, version: "0.1"}
    - {<<: *distribution, name: python3-dnf, version: "0.1"}
    - {<<: *distribution, name: python3-libdnf5, version: "0.1"}
    # So did those of older revisions.
    - {<<: *distribution, name: libselinux-python, version: "0.1"}
    - {<<: *distribution, name: python-cryptography, version: "0.1"}
    - {<<: *distribution, name: python2, version: "0.1"}
    - {<<: *distribution, name: python3-libselinux, version: "0.1"}

x-kubespray:
  include: [bootstrap-only]
  probes:
    # The cache is then emptied, so that the next playbook has to download too.
    - {name: dnf, run: "dnf --refresh makecache\ndnf clean all"}
    - {name: zypper, run: "zypper --non-interactive refresh --force"}
