# The keys that Kubespray fetches for vendors' apt repositories.
#
# apt_key fetches nothing if the node has the key, and the nodes have the one that signs the lab's repositories.
# So the vendors get another key, which signs nothing.
ansible:
  vars:
    docker_debian_repo_repokey: &fingerprint 8638B7BC25071E47FFA522731A8D48F3730B05FA
    docker_ubuntu_repo_repokey: *fingerprint
    containerd_debian_repo_repokey: *fingerprint
internet:
  files:
    - url: "{{ docker_debian_repo_gpgkey }}"
      text: &key |
        -----BEGIN PGP PUBLIC KEY BLOCK-----

        mDMEazPIQxYJKwYBBAHaRw8BAQdAtqdGkC+JP2ZDzfjRjMBAWQHHlbUkbVwCxR8n
        1S76a3m0CHN0YW5kLWluiJAEExYIADgWIQSGOLe8JQceR/+lInMajUjzcwsF+gUC
        azPIQwIbAwULCQgHAgYVCgkICwIEFgIDAQIeAQIXgAAKCRAajUjzcwsF+piWAQCa
        SKDl2hv5l/zDgiwF4jXo3AW8hCS1oiIwTwAQ9qnFXQD/TQuRMqpsqJurfaK2Jg4z
        oBut1S6n2C4xhrXJ8WPe1A8=
        =YDIg
        -----END PGP PUBLIC KEY BLOCK-----
    - {url: "{{ docker_ubuntu_repo_gpgkey }}", text: *key}
    - {url: "{{ containerd_debian_repo_gpgkey }}", text: *key}
    # CRI-O came from here until 2022.
    - {url: "https://download.opensuse.org/repositories/devel:kubic:libcontainers:stable/*/Release.key", text: *key}
steps:
  - name: prepare
    run: |
      # Debian 13 has no apt-key, which Ansible's apt_key calls.
      if command -v apt-get >/dev/null && ! command -v apt-key >/dev/null; then
        install /dev/stdin /usr/bin/apt-key <<'SCRIPT'
      #!/bin/sh
      keyring=/var/lib/apt/vendors.gpg
      if [ "$1" = --keyring ]; then keyring=$2; shift 2; fi
      case $1 in add) action=--import ;; del) action='--yes --delete-keys' ;; *) action= ;; esac
      shift
      exec gpg --batch --no-autostart --no-default-keyring --keyring "gnupg-ring:$keyring" $action "$@"
      SCRIPT
      fi
