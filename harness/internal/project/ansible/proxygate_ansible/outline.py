"""Reads every file of a project into plays, tasks, templates and variable definitions, without running or templating anything."""

import fnmatch
import os
from typing import Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

from ansible.errors import AnsibleError
from ansible.parsing.splitter import parse_kv
from ansible.playbook.handler import Handler

from . import expressions
from .documents import Json, Project, read_text
from .plays import short_action, tags_in
from .tracing import COMMANDS

# Ansible 2.14 renamed the table of a task's keywords.
_KEYWORDS = {*(getattr(Handler, "fattributes", None) or Handler._valid_attrs), "async", "static", "local_action", "listen"}
_PLAY_SECTIONS = ("pre_tasks", "tasks", "post_tasks", "handlers")
_BLOCK_SECTIONS = ("block", "rescue", "always")
_VARIABLE_FOLDERS = {"defaults", "vars", "group_vars", "host_vars"}
_ROLE_FOLDERS = {"tasks", "handlers", "templates", "files", "meta", "defaults", "vars"}
# The project's own tests are not deployed.
_TEST_FOLDERS = {"molecule", "tests", "test"}
_INCLUDES = {"include", "include_tasks", "import_tasks", "include_role", "import_role"}


class Entry(NamedTuple):
    """A play, a block or a task."""

    kind: str
    location: Json
    # keywords is what is written in it, without the tasks inside it.
    keywords: Json
    action: str
    args: Json
    # context holds the facts that can explain why it was not reached.
    context: Json


def role_of(file: str) -> Optional[str]:
    """Gives the folder above a file's tasks, templates or defaults folder."""
    parts = file.split("/")[:-1]
    return next(("/".join(parts[:index]) for index, part in enumerate(parts) if part in _ROLE_FOLDERS), None)


def _is_play(item: object) -> bool:
    return isinstance(item, dict) and any(short_action(key) in ("hosts", "import_playbook") for key in item)


def _action_of(task: Json) -> Tuple[str, Json]:
    """Splits a task into its module and arguments. Ansible's own parser would refuse a module whose collection is not installed."""
    action, value = "", task.get("action") or task.get("local_action")
    if isinstance(value, dict):
        action, _, rest = str(value.get("module", "")).partition(" ")
        value = dict(value, _raw_params=rest)
    elif isinstance(value, str):
        action, _, value = value.strip().partition(" ")
    else:
        named = [key for key in task if key not in _KEYWORDS and not str(key).startswith("with_")]
        action, value = (named[0], task[named[0]]) if named else ("", None)
    action = short_action(action)
    if isinstance(value, str):
        try:
            value = {"_raw_params": value} if action in COMMANDS else parse_kv(value)
        except AnsibleError:
            value = {"_raw_params": value}
    extra = task.get("args")
    return action, {**(extra if isinstance(extra, dict) else {}), **(value if isinstance(value, dict) else {})}


def _items(value: object) -> List[object]:
    return value if isinstance(value, list) else []


def _strings(value: object) -> List[str]:
    return [text for item in value for text in _strings(item)] if isinstance(value, list) else [value] if isinstance(value, str) else []


class Outline:
    """All that a project's files define."""

    def __init__(self, project: Project, playbooks: List[str]) -> None:
        self.entries: List[Entry] = []
        # definitions has each variable's values, by the folder of the role whose defaults or vars give them, or else by None.
        self.definitions: Dict[str, Dict[Optional[str], List[object]]] = {}
        # templates maps a template's name to its parsed text.
        self.templates: Dict[str, expressions.Text] = {}
        self.unread: Set[str] = set()
        self.tags: Set[str] = set()
        self.groups: Set[str] = set()
        self._project = project
        self._visited: Set[int] = set()
        # These globs match the base names of the files that some task loads variables from, or renders.
        self._variable_files: Set[str] = set()
        self._template_files: Set[str] = set()

        self.files = dict(self._walk([os.path.realpath(playbook) for playbook in playbooks]))
        self._by_base_name: Dict[str, List[str]] = {}
        documents = {}
        for name, path in self.files.items():
            self._by_base_name.setdefault(os.path.basename(name), []).append(name)
            documents[name] = self._load(name, path)
            self._read_list(name, documents[name])
        for name, document in documents.items():
            self._read_other(name, document)

    def find(self, reference: str, user: str) -> List[str]:
        """Gives the files that a task in the file user may mean by a relative path: its own role's, if there are any."""
        named = [name for name in self._by_base_name.get(os.path.basename(reference), []) if ("/" + name).endswith("/" + reference.lstrip("./"))]
        return [name for name in named if role_of(name) == role_of(user)] or named

    def _walk(self, playbooks: List[str]) -> Iterator[Tuple[str, str]]:
        for top in self._project.folders:
            for folder, folders, files in os.walk(top):
                is_content = os.path.basename(folder) == "roles" or _ROLE_FOLDERS & set(os.path.relpath(folder, top).split("/"))
                folders[:] = sorted(
                    name for name in folders
                    if any(playbook.startswith(os.path.join(folder, name, "")) for playbook in playbooks)
                    or not name.startswith(".") and (is_content or name not in _TEST_FOLDERS))
                for file in sorted(files):
                    path = os.path.join(folder, file)
                    name = self._project.name_of(path)
                    if name and not file.startswith(".") and not os.path.islink(path) and os.path.isfile(path):
                        yield name, path

    def _load(self, name: str, path: str) -> object:
        folders, extension = set(name.split("/")[:-1]), os.path.splitext(name)[1]
        is_yaml = extension in (".yml", ".yaml") or extension in ("", ".json") and folders & _VARIABLE_FOLDERS
        if not is_yaml or folders & {"templates", "files"} and not folders & {"tasks", "handlers"}:
            return None
        try:
            return self._project.load(path)
        except (AnsibleError, RecursionError):
            # Elsewhere, a file that Ansible cannot read is taken to be some other program's.
            if folders & {"tasks", "handlers", *_VARIABLE_FOLDERS} or (read_text(path) or "").lstrip("-\r\n").startswith((" ", "- ")):
                self.unread.add(name)
            return None

    def _read_list(self, name: str, document: object) -> None:
        if not isinstance(document, list):
            return
        if not any(map(_is_play, document)):
            self._read_tasks(document, {"handler": "handlers" in name.split("/")[:-1]})
            return
        for play in filter(_is_play, document):
            location = self._project.locate(play)
            self._read_keywords(play)
            self._variable_files.update(map(self._base_glob, _strings(play.get("vars_files"))))
            for role in _items(play.get("roles")):
                self._read_role(role)
            if "hosts" in play:
                context = {"play_line": location.get("line")}
                self.entries.append(Entry("play", location, {k: v for k, v in play.items() if k not in _PLAY_SECTIONS}, "", {}, context))
                for section in _PLAY_SECTIONS:
                    self._read_tasks(play.get(section), dict(context, handler=section == "handlers"))

    def _read_other(self, name: str, document: object) -> None:
        folders, base = set(name.split("/")[:-1]), os.path.basename(name)
        if isinstance(document, dict) and "meta" in folders:
            for role in _items(document.get("dependencies")):
                self._read_role(role)
        elif isinstance(document, dict) and (folders & _VARIABLE_FOLDERS or any(fnmatch.fnmatch(base, glob) for glob in self._variable_files)):
            self._define(document, None if folders & {"group_vars", "host_vars"} else role_of(name) or None)
        elif "templates" in folders or name.endswith(".j2") or base in self._template_files:
            content = read_text(self.files[name])
            text = None if content is None else expressions.parse(content)
            if text:
                self.templates[name] = text
            elif name.endswith(".j2") or base in self._template_files:
                self.unread.add(name)

    @staticmethod
    def _base_glob(path: str) -> str:
        glob = os.path.basename(expressions.glob_of(path))
        # A name that is all variables would make every YAML file a file of variables.
        return "" if os.path.splitext(glob)[0].strip("*-_") == "" else glob

    def _define(self, variables: object, role: Optional[str] = None) -> None:
        for name, value in variables.items() if isinstance(variables, dict) else []:
            self.definitions.setdefault(str(name), {}).setdefault(role, []).append(value)

    def _read_keywords(self, written: Json) -> None:
        self.tags |= tags_in(written.get("tags"))
        self._define(written.get("vars"))

    def _read_role(self, role: object) -> None:
        if isinstance(role, dict):
            self._read_keywords(role)
            self._define({key: value for key, value in role.items() if key not in _KEYWORDS and key != "role"})

    def _read_tasks(self, tasks: object, context: Json) -> None:
        for task in _items(tasks):
            # A YAML alias repeats a task, which is still one place.
            if not isinstance(task, dict) or id(task) in self._visited:
                continue
            self._visited.add(id(task))
            keywords = {key: value for key, value in task.items() if key not in _BLOCK_SECTIONS}
            action, args = ("block", {}) if "block" in task else _action_of(task)
            # Ansible reports no start of a meta task, so it could never count as reached.
            if action in ("", "meta"):
                continue
            self.entries.append(Entry("task", self._project.locate(task), keywords, action, args, context))
            # The vars of any other task are seen by that task alone.
            self._read_keywords(task if action in ("block", "template", *_INCLUDES) else {"tags": task.get("tags")})
            self._read_action(action, args, task)
            for section in _BLOCK_SECTIONS:
                self._read_tasks(task.get(section), dict(context, rescue=True) if section == "rescue" else context)

    def _read_action(self, action: str, args: Json, task: Json) -> None:
        if action == "set_fact":
            # The task's own vars and loop are part of what it computes.
            inputs = [task[key] for key in task if key in ("vars", "loop") or str(key).startswith("with_")]
            self._define({name: [value, *inputs] if inputs else value for name, value in args.items() if name != "cacheable"})
        elif action == "include_vars":
            self._variable_files.update(map(self._base_glob, _strings([args.get("file"), args.get("_raw_params")])))
        elif action == "template":
            self._template_files.update(map(os.path.basename, _strings(args.get("src"))))
        elif action in ("add_host", "group_by"):
            keys = ("key", "parents", "groups", "group", "groupname", "name", "host", "hostname")
            globs = [expressions.glob_of(text) for text in _strings([args.get(key) for key in keys])]
            self.groups.update(name.strip() for glob in globs for name in glob.split(","))
        elif isinstance(args.get("apply"), dict):
            self._read_keywords(args["apply"])
