"""Loads a project's YAML files with Ansible's loader, and says where a value was written."""

import os
from typing import Any, Dict, Iterator, NamedTuple, Optional, Tuple

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

try:
    from ansible._internal._datatag._tags import Origin
except ImportError:  # before Ansible 2.19, a value carries its position as an attribute
    Origin = None

Json = Dict[str, Any]

# A larger file is data, not a playbook or a template.
MAX_FILE_BYTES = 2 << 20


class Position(NamedTuple):
    """A place in a file of the controller."""

    path: str
    line: int
    column: int


def position_of(value: object) -> Optional[Position]:
    """Says where Ansible's loader read a string, a list or a mapping."""
    if Origin is None:
        path, line, column = getattr(value, "ansible_pos", (None, 0, 0))
    else:
        origin = Origin.get_tag(value)
        path, line, column = (origin.path, origin.line_num, origin.col_num) if origin else (None, 0, 0)
    return Position(str(path), line, column or 0) if path and line else None


def entries_in(document: object) -> Iterator[Tuple[object, object]]:
    """Yields every key and value of a document, at any depth. What YAML aliases repeat is visited once."""
    seen = set()
    pending = [document]
    while pending:
        value = pending.pop()
        if not isinstance(value, (dict, list)) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            yield from value.items()
        pending.extend(value.values() if isinstance(value, dict) else value)


def read_text(path: str) -> Optional[str]:
    """Reads a text file. It gives None for a file that is binary, very large or encrypted."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError:
        return None
    if len(data) > MAX_FILE_BYTES or b"\0" in data or data.startswith(b"$ANSIBLE_VAULT"):
        return None
    return data.decode("utf-8-sig", "replace")


class Project:
    """The user's files on the controller."""

    def __init__(self, folders: Dict[str, str]) -> None:
        """folders maps each folder of the controller that came from the user to its name relative to the project."""
        self.folders = {os.path.realpath(folder): name for folder, name in folders.items()}
        # This loader has no vault password, so nothing that is encrypted can reach the evidence.
        self._loader = DataLoader()
        self._names: Dict[str, Optional[str]] = {}
        self._keys: Dict[str, Dict[Tuple[str, int, int], int]] = {}

    def name_of(self, path: str) -> Optional[str]:
        """Gives a file's name relative to the project, or None if the file is not the user's."""
        if path not in self._names:
            real = os.path.realpath(path)
            self._names[path] = next(
                (os.path.normpath(os.path.join(name, os.path.relpath(real, folder)))
                 for folder, name in self.folders.items() if real.startswith(folder + os.sep)), None)
        return self._names[path]

    def locate(self, value: object) -> Json:
        """Gives the file, line and column of a value, or nothing if it was not written in the project."""
        position = position_of(value)
        name = position and self.name_of(position.path)
        return {"file": name, "line": position.line, "column": position.column} if position and name else {}

    def load(self, path: str) -> object:
        """Parses a YAML file, or raises AnsibleError."""
        text = read_text(path)
        if text is None:
            raise AnsibleError("%s is encrypted, binary or too large" % path)
        # Ansible tries JSON first, which has no positions. A comment at the end makes it YAML.
        return self._loader.load(text + "\n#", file_name=path)

    def locate_key(self, key: str, value: object) -> Json:
        """Gives the file and line of the key under which a value was written, or nothing if that is not certain."""
        position = position_of(value)
        name = position and self.name_of(position.path)
        if not position or not name:
            return {}
        if position.path not in self._keys:
            self._keys[position.path] = self._index(position.path)
        line = self._keys[position.path].get((key, position.line, position.column))
        return {"file": name, "line": line} if line else {}

    def _index(self, path: str) -> Dict[Tuple[str, int, int], int]:
        """Maps a key and the position of its value, or of an item of its list, to the key's line."""
        try:
            document = self.load(path)
        except AnsibleError:
            return {}
        lines: Dict[Tuple[str, int, int], int] = {}
        for key, value in entries_in(document):
            at_key = position_of(key)
            for item in [value, *value] if isinstance(value, list) else [value]:
                at = position_of(item)
                if at_key and at:
                    # Keys that share a value through an alias get the first one's line, where the value stands.
                    entry = (str(key), at.line, at.column)
                    lines[entry] = min(at_key.line, lines.get(entry, at_key.line))
        return lines
