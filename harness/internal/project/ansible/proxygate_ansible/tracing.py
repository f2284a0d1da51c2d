"""Follows the proxy settings that a task spells out, back through its templates and variables."""

import os
import re
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Set, Tuple

from ansible.playbook.task import Task

from . import expressions
from .documents import Json, Position, Project, position_of, read_text
from .expressions import Text, Use, Value
from .plays import short_action
from .variables import Definition, Scope

# These arguments find a file or a line. They are not what is written to it.
NOT_CONTENT = {"src", "dest", "path", "regexp", "regex", "search_string", "insertafter", "insertbefore", "marker", "creates", "removes", "chdir"}
COMMANDS = {"command", "shell", "raw", "script"}
# These modules report a path and do not change what the file holds.
_NOT_WRITERS = {"stat", "file", "slurp", "fetch", "find", "wait_for", "acl", "tempfile"}
_WRITERS = {"template", "copy", "lineinfile", "blockinfile", "ini_file"}
_PLAIN_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_REDIRECT = re.compile(r"""(?:>|\btee\s+(?:-\S+\s+)*)\s*["']?(/(?!dev/)[^\s"';|&)]+)""")
_UNIT_COMMAND = re.compile(r"\bsystemctl\s+(?:--\S+\s+)*(?:start|restart|enable\s+--now)\s+(?:--\S+\s+)*([\w@.-]+)")
# A finding shows five sources, of which the task is one.
_MAX_ORIGINS = 4
_MAX_DEPTH = 8


class Run(NamedTuple):
    """One run of a task's module. A loop has one for each item."""

    # action and args are the module and its arguments after templating.
    action: str
    args: Json
    result: Json


class _Found(NamedTuple):
    """A setting in a piece of text or in a mapping."""

    name: str
    # line counts from the start of the text.
    line: int
    # origins is nearest first. passes_on says that the first origin's value is handed on unchanged.
    origins: List[Json]
    passes_on: bool


def _text_of(value: object) -> Optional[Text]:
    return expressions.parse(str(value)) if isinstance(value, str) else None


def _value_of(written: object) -> Value:
    """Says which variables a YAML value is made from."""
    if isinstance(written, (dict, list)):
        items = written.values() if isinstance(written, dict) else written
        return Value(tuple(use for item in items for use in _value_of(item).uses), False)
    text = _text_of(written)
    return text.value if text else Value((), False)


def _origin(definition: Definition, passes_on: bool) -> Json:
    return dict(definition.location, kind="variable", name=definition.name, passes_on=passes_on)


def _command_of(run: Run) -> str:
    return str(run.args.get("_raw_params") or run.args.get("cmd") or "")


def unwritten_paths(task: Task, scope: Scope) -> List[str]:
    """Gives a glob for the file that a skipped task would have written. Rendering its path could run the project's lookups."""
    if short_action(task.action) not in _WRITERS or task.args.get("state") == "absent":
        return []

    def fill(match: "re.Match[str]") -> str:
        value = scope.variables.get(match.group(1))
        return str(value) if isinstance(value, str) else "*"

    path = str(task.args.get("dest") or task.args.get("path") or "")
    for _ in range(_MAX_DEPTH):
        path = _PLAIN_VARIABLE.sub(fill, path)
    path = expressions.glob_of(path) if "{" in path else path
    return [os.path.normpath(path)] if "/" in path else []


class Tracer:
    """Traces one task on one host."""

    def __init__(self, project: Project, task: Task, scope: Scope, runs: List[Run]) -> None:
        self._project = project
        self._task = task
        self._runs = runs
        self._action = runs[0].action if runs else short_action(task.action)
        self._scope = scope
        self._searched: Dict[Tuple[int, str, Optional[str]], List[_Found]] = {}

    def describe(self, read: List[str]) -> Json:
        """Gives the fields of the task's evidence that lead from a finding to its source."""
        runs = self._runs
        paths = sorted({path for run in runs for path in self._paths(run)})
        assignments: List[Json] = []
        if paths or self._action in COMMANDS:
            assignments += self._in_arguments()
            for file in read:
                assignments += self._in_file(file, runs)
        return {
            "action": self._action, "paths": paths, "units": sorted({unit for run in runs for unit in self._units(run)}),
            "packages": sorted({package for run in runs for package in self._packages(run)}),
            "environments": list(self._environments()), "assignments": assignments,
        }

    def _paths(self, run: Run) -> List[str]:
        if self._action in COMMANDS:
            return _REDIRECT.findall(_command_of(run))
        if self._action in _NOT_WRITERS:
            return []
        named = [run.result.get("dest"), run.result.get("path"), *(run.args.get(key) for key in ("dest", "path", "destfile"))]
        return [os.path.normpath(path) for path in named if isinstance(path, str) and path.startswith("/")][:1]

    def _units(self, run: Run) -> List[str]:
        """Lists the services that the task starts."""
        names = _UNIT_COMMAND.findall(_command_of(run)) if self._action in COMMANDS else []
        if self._action in ("service", "systemd", "systemd_service") and run.args.get("state") in ("started", "restarted"):
            names = [str(run.args[key]) for key in ("name", "service", "unit") if run.args.get(key)]
        return [name if "." in name else name + ".service" for name in names]

    def _packages(self, run: Run) -> List[str]:
        """Lists the system packages that the task installs, without their versions."""
        if self._action not in ("package", "apt", "yum", "dnf", "dnf5", "zypper") or run.args.get("state") in ("absent", "removed"):
            return []
        named = run.args.get("name") or run.args.get("pkg") or []
        return [str(name).partition("=")[0].strip() for name in (named if isinstance(named, list) else str(named).split(","))]

    def _environments(self) -> Iterator[Json]:
        """Yields the environment keywords that name a proxy, innermost first."""
        owners: Dict[Optional[Position], object] = {}
        parent = self._task
        while parent is not None:
            written = getattr(parent, "_ds", None)
            own = written.get("environment") if isinstance(written, dict) else None
            for value in own if isinstance(own, list) else [own]:
                owners.setdefault(position_of(value), parent)
            parent = parent._parent
        applied = self._task.environment
        seen = set()
        for value in reversed(applied if isinstance(applied, list) else [applied]):
            position = position_of(value)
            if position in seen:
                continue
            seen.add(position)
            location = self._project.locate_key("environment", value)
            source = dict(location, kind="task" if position in owners else "play", name="environment", inherited=owners.get(position) is not self._task)
            found = list(self._search(value, self._scope, 0))
            if not found and any(expressions.is_proxy_variable(use.name) for use in _value_of(value).uses):
                found = [_Found("", 1, *self._origins(_value_of(value), self._scope, 0))]
            yield from _assignments(source, found) if location else []

    def _in_arguments(self) -> List[Json]:
        location = self._project.locate(getattr(self._task, "_ds", None))
        content = {key: value for key, value in self._task.args.items() if key not in NOT_CONTENT}
        return _assignments(dict(location, kind="task"), self._search(content, self._scope, 0)) if location else []

    def _input_of(self, run: Run) -> str:
        """Gives the name by which a task asks for its file on the controller."""
        return _command_of(run).partition(" ")[0] if self._action == "script" else str(run.args.get("src"))

    def _in_file(self, file: str, runs: List[Run]) -> List[Json]:
        """Traces a template, or a file that is copied as it is."""
        named = [run for run in runs if file.endswith("/" + os.path.normpath(self._input_of(run)).lstrip("./"))]
        # A task reads other files too, such as its module and the playbook that an error message quotes.
        content = read_text(file) if named or file.endswith(".j2") or "/templates/" in file else None
        if content is None:
            return []
        rendered = self._action == "template" or not named
        text = expressions.parse(content) if rendered else expressions.plain(content)
        # In a loop, each template goes to a file of its own.
        paths = sorted({path for run in named for path in self._paths(run)})
        by_line: Dict[int, List[_Found]] = {}
        for found in self._search_text(text, self._scope, 0) if text else []:
            by_line.setdefault(found.line, []).append(found)
        source = {"kind": "template", "file": self._project.name_of(file), "paths": paths}
        return [entry for line, found in sorted(by_line.items()) for entry in _assignments(dict(source, line=line), found)]

    def _search(self, value: object, scope: Scope, depth: int, owner: Optional[Definition] = None) -> Iterator[_Found]:
        """Finds the settings in a YAML value. If it belongs to a variable, each one's first origin is its line in that variable."""
        if isinstance(value, list):
            for item in value:
                yield from self._search(item, scope, depth, owner)
            return
        if not isinstance(value, dict):
            text = _text_of(value)
            yield from (_within(owner, found) for found in (self._search_text(text, scope, depth) if text else []))
            return
        # Both {no_proxy: X} and {name: no_proxy, value: X} give a setting.
        label = next((value[key] for key in ("name", "key", "option") if expressions.is_setting(value.get(key))), None)
        for key, item in value.items():
            name = label if key == "value" else key
            if expressions.is_setting(name) and not isinstance(item, dict):
                at_key = owner and owner._replace(location=owner.location and (self._project.locate_key(key, item) or owner.location))
                yield _within(at_key, _Found(str(name), 1, *self._origins(_value_of(item), scope, depth)))
            elif item is not label:
                yield from self._search(item, scope, depth, owner)

    def _search_text(self, text: Text, scope: Scope, depth: int) -> Iterator[_Found]:
        names = [setting.name for setting in text.settings]
        for setting in text.settings:
            # Of several lines for one setting, such as under if and else, those that were not rendered are no source.
            if names.count(setting.name) == 1 or not any(expressions.is_false(condition, scope.variables) for condition in setting.conditions):
                yield _Found(setting.name, setting.line, *self._origins(setting.value, scope, depth))
        for value in text.unnamed if depth < _MAX_DEPTH else ():
            for use in value.uses:
                for found in self._search_variable(use, scope, depth):
                    # If the text spells a setting out itself, it is taken to replace the variable's.
                    if found.name not in names:
                        yield found._replace(line=use.line, passes_on=found.passes_on and bool(found.origins))

    def _search_variable(self, use: Use, scope: Scope, depth: int) -> List[_Found]:
        key = (id(scope), use.name, use.key)
        if key not in self._searched:
            self._searched[key] = []  # which ends a cycle
            definition = self._find(use, scope)
            if definition:
                self._searched[key] = list(self._search(definition.value, definition.scope, depth + 1, definition))
        return self._searched[key]

    def _find(self, use: Use, scope: Scope) -> Optional[Definition]:
        """Looks a variable up, and narrows a mapping down to the key that is used."""
        definition = scope.find(use)
        if definition and isinstance(definition.value, dict) and use.key in definition.value:
            value = definition.value[use.key]
            location = definition.location and (self._project.locate_key(str(use.key), value) or definition.location)
            return definition._replace(location=location, value=value)
        return definition

    def _origins(self, value: Value, scope: Scope, depth: int, seen: Optional[Set[Tuple[int, str]]] = None) -> Tuple[List[Json], bool]:
        """Lists the definitions behind a value, and says whether it is the first one's value unchanged."""
        seen = set() if seen is None else seen
        origins: List[Json] = []
        passes_on = False
        uses = list(value.uses)
        # Of a long list of ingredients, only those that are named after the proxy are likely to be the fault.
        if not value.passes_on and len({use.name for use in uses}) > _MAX_ORIGINS:
            uses = [use for use in uses if expressions.is_proxy_variable(use.name)]
        for index, use in enumerate(uses):
            if len(origins) >= _MAX_ORIGINS or depth >= _MAX_DEPTH or (id(scope), use.name) in seen:
                continue
            seen.add((id(scope), use.name))
            in_time = self._find(use, scope)
            # A set_fact may have read a proxy variable before it was set. Where it was set afterwards is worth a look.
            definition = in_time or (self._find(use, self._scope) if expressions.is_proxy_variable(use.name) else None)
            if definition:
                further = _within(definition, _Found("", 0, *self._origins(_value_of(definition.value), definition.scope, depth + 1, seen)))
                passes_on = passes_on or index == 0 and value.passes_on and bool(in_time) and further.passes_on
                origins += further.origins
        return origins[:_MAX_ORIGINS], passes_on


def _within(owner: Optional[Definition], found: _Found) -> _Found:
    """Puts the variable in whose value a setting was found in front of the setting's origins."""
    if owner is None or not owner.location:
        return found
    return found._replace(origins=[_origin(owner, found.passes_on), *found.origins][:_MAX_ORIGINS], passes_on=True)


def _assignments(source: Json, settings: Iterable[_Found]) -> List[Json]:
    """Gives one assignment for all the settings of a line that have the same origins."""
    grouped: Dict[str, Json] = {}
    for found in settings:
        entry = grouped.setdefault(repr(found[2:]), dict(source, settings=[], origins=found.origins, passes_on=found.passes_on))
        if found.name and found.name not in entry["settings"]:
            entry["settings"].append(found.name)
    return list(grouped.values())
