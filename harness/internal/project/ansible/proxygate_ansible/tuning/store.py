"""Keeps results in files, where later workers and later steps find them."""

import hashlib
import marshal
import os
from typing import Any

_FOLDER = "/root/proxygate/compiled"


def path_of(*key: object) -> str:
    # The working folder is the project's, whose ansible.cfg and plugins bear on what is compiled.
    return os.path.join(_FOLDER, hashlib.sha256(ascii((_PROJECT, key)).encode()).hexdigest())


def load(path: str) -> Any:
    """Gives None if nothing is stored."""
    try:
        with open(path, "rb") as file:
            return marshal.loads(file.read())
    except FileNotFoundError:
        return None


def save(path: str, value: Any) -> None:
    os.makedirs(_FOLDER, exist_ok=True)
    with open("%s.%d" % (path, os.getpid()), "wb") as file:
        marshal.dump(value, file)
    os.rename(file.name, path)


_PROJECT = os.getcwd()
