"""Says which tasks can reach the network."""

import re
from typing import Callable, Iterable

from .documents import Json
from .tracing import COMMANDS

_MODULES = set("""
    get_url uri git hg subversion bzr github_release maven_artifact jenkins_plugin grafana_plugin acme_certificate aws_s3 s3_object
    package apt apt_key apt_repository deb822_repository yum dnf dnf5 rpm_key zypper zypper_repository apk pacman portage homebrew
    snap flatpak flatpak_remote redhat_subscription rhsm_repository rhn_register rpm_ostree_pkg
    pip pipx easy_install npm yarn pnpm gem bundler cargo composer cpanm pear ansible_galaxy_install
    docker_image docker_image_pull docker_image_build docker_container docker_compose docker_compose_v2 docker_login docker_plugin
    podman_image podman_container podman_login helm helm_repository helm_pull helm_plugin terraform
""".split())

# Programs that fetch whatever their arguments are, and those that fetch with some subcommands.
_PROGRAM = re.compile(r"""
    (?<![\w.-])(?:
        (?:curl|wget|aria2c|skopeo|crane|oras|mvn|gradle|add-apt-repository|subscription-manager|certbot|rustup)(?![\w./-])
      | (?:apt|apt-get|aptitude|yum|dnf|microdnf|zypper|apk|snap|flatpak|pip[\d.]*|pipx|npm|yarn|gem|cargo|go|conda|composer|ansible-galaxy)
            \s(?:[^\n;|&]*\s)?(?:install|update|upgrade|dist-upgrade|add|download|get|makecache|refresh|ci)\b
      | git\s(?:[^\n;|&]*\s)?(?:clone|fetch|pull|push|ls-remote|submodule)\b
      | (?:docker|podman|buildah|nerdctl|crictl|ctr)\s(?:[^\n;|&]*\s)?(?:pull|push|run|build|login|up)\b
      | (?:helm|kubeadm|terraform)\s(?:[^\n;|&]*\s)?(?:install|upgrade|repo|pull|dependency|init|join)\b
    ) | \b(?:https?|ftp)://
""", re.X)


def reaches_network(action: str, args: Json, texts_of: Callable[[object], Iterable[str]]) -> bool:
    """texts_of gives the strings in a value and in the variables that it uses."""
    if action in _MODULES:
        return args.get("state") not in ("absent", "removed", "stopped")
    if action == "unarchive":
        return any("://" in text for text in texts_of(args.get("src")))
    if action in COMMANDS or action == "expect":
        argv = args.get("argv")
        command = " ".join(map(str, argv)) if isinstance(argv, list) else [args.get(key) for key in ("_raw_params", "cmd", "command", "argv")]
        return any(_PROGRAM.search(text) for text in texts_of(command))
    return False
