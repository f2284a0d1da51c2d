"""Finds the definition of a variable that won on a host. Ansible has applied its precedence: this only asks where the winner was written."""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from ansible.playbook.task import Task
from ansible.vars.manager import VariableManager

from .documents import Json, Project
from .expressions import Use
from .plays import short_action


class Definition(NamedTuple):
    """A variable's value as it was written, before templating."""

    name: str
    # location is empty if the value was not written in the project, as for a fact or an extra variable.
    location: Json
    value: object
    # scope is the Scope in which the value's own variables were looked up.
    scope: Any


class _Fact(NamedTuple):
    definition: Definition
    # hosts is empty if the fact may have been given to any host.
    hosts: Sequence[str]


class Facts:
    """The set_fact tasks and registered results so far. Ansible keeps their values, but not where they came from."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.count = 0
        self._by_name: Dict[str, List[Any]] = {}

    def add(self, task: Task, scope: "Scope", delegates: Sequence[str]) -> None:
        """Records what a task that has run on a host defined."""
        hosts = delegates if task.delegate_facts and delegates else [] if task.run_once else [scope.host]
        at_task = self.project.locate(getattr(task, "_ds", None))
        defined = dict(task.args) if short_action(task.action) == "set_fact" else {}
        if isinstance(task.register, str):
            defined[task.register] = None
        for name, value in defined.items():
            location = self.project.locate_key(name, value) or at_task
            self.count += 1
            self._by_name.setdefault(name, []).append((self.count, _Fact(Definition(name, location, value, scope), hosts)))

    def latest(self, name: str, before: int, host: Optional[str]) -> Optional[Definition]:
        """Gives the last of the first so many facts with that name on a host, or with None on any host."""
        for number, fact in reversed(self._by_name.get(name, [])):
            if number <= before and (host is None or not fact.hosts or host in fact.hosts):
                return fact.definition
        return None


class Scope:
    """The variables that one task had on one host."""

    def __init__(self, task: Task, host: str, variables: Mapping[str, object], manager: VariableManager, facts: Facts) -> None:
        self.host = host
        self._task = task
        self.variables = variables
        self._extra = manager.extra_vars
        self._set = dict(manager._nonpersistent_fact_cache.get(host, {}))
        self._facts = facts
        self._facts_before = facts.count

    def find(self, use: Use) -> Optional[Definition]:
        name, task = use.name, self._task
        if task.loop is not None and name == (getattr(task.loop_control, "loop_var", None) or "item"):
            return Definition(name, {}, task.loop, self)
        if use.elsewhere:
            # Which host is meant is known only to the template, and only a fact tells where it came from.
            return None if name in self._extra else self._facts.latest(name, self._facts_before, None)
        if name not in self.variables:
            return None
        value = self.variables[name]
        if name in self._set and name not in self._extra and (self._set[name] is value or self._set[name] == value):
            return self._facts.latest(name, self._facts_before, self.host)
        return Definition(name, self._facts.project.locate_key(name, value), value, self)
