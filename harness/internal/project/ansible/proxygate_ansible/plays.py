"""Describes the plays and tasks that Ansible has loaded."""

import difflib
import os
from typing import Any, Iterable, Iterator, List, Set, Tuple

from ansible import constants
from ansible.inventory.manager import InventoryManager, split_host_pattern
from ansible import template
from ansible.playbook import Playbook
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.task import Task

from .documents import Json, Project


def short_action(action: object) -> str:
    """Gives a module's name without its collection."""
    return str(action).rpartition(".")[2]


def tags_in(value: object) -> Set[str]:
    """Reads a tags keyword, which is a list or a text with commas."""
    if isinstance(value, (list, tuple)):
        return {tag for item in value for tag in tags_in(item)}
    return {tag.strip() for tag in str(value).split(",")} if isinstance(value, (str, int)) else set()


def describe_play(play: Play, project: Project) -> Tuple[Json, Set[str]]:
    """Gives a play as the evidence has it, and the tags of all that was loaded for it."""
    inventory = play.get_variable_manager()._inventory
    roles = [used for role in play.get_roles() for used in [role, *role.get_all_dependencies()]]
    blocks = [*play.pre_tasks, *play.tasks, *play.post_tasks, *play.handlers]
    for role in roles:
        blocks += [*role.get_task_blocks(), *role._handler_blocks]
    files, tags = set(), set()
    for item in [play, *roles, *_walk(blocks)]:
        files.add(project.locate(getattr(item, "_ds", None)).get("file"))
        tags |= tags_in(_own_tags(item))
    terms = [str(term) for term in split_host_pattern(play.hosts)]
    return dict(
        project.locate(play._ds), name=play.get_name().strip(), pattern=",".join(terms),
        hosts=len(inventory.get_hosts(play.hosts, ignore_restrictions=True)),
        missing=list(_missing(terms, inventory)), files=sorted(file for file in files if file),
    ), tags


def missing_from_limit(limit: object, play: Play) -> List[Json]:
    """Lists the names in the step's limit that the inventory lacks. Ansible only warns of one beside a name that it knows."""
    terms = [str(term) for term in split_host_pattern(limit)] if limit else []
    return list(_missing([term for term in terms if not term.startswith("@")], play.get_variable_manager()._inventory))


def _own_tags(item: Any) -> object:
    """Avoids the tags property of a task, which is slow as it gathers those of all its parents."""
    written = getattr(item, "_ds", None)
    return written.get("tags") if isinstance(item, (Task, Block)) and isinstance(written, dict) else item.tags


def _walk(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        yield item
        if isinstance(item, Block):
            # What an import brought in is a block whose parent is the import.
            if isinstance(item._parent, Task):
                yield item._parent
            yield from _walk([*item.block, *item.rescue, *item.always])


def _missing(terms: List[str], inventory: InventoryManager) -> Iterator[Json]:
    known = [*inventory.groups, *inventory.hosts]
    for term in terms:
        # To exclude a group that does not exist leaves no host out.
        if term.startswith("!"):
            continue
        name = inventory._split_subscript(term.lstrip("&"))[0]
        if name not in constants.LOCALHOST and not inventory._match_list(known, name):
            yield {"name": name, "similar": "".join(difflib.get_close_matches(name, known, 1, 0.8))}


def describe_task(task: Task, project: Project) -> Json:
    """Says where a task is written, and which blocks, imports and includes are around it."""
    within = []
    parent = task._parent
    while parent is not None:
        written = getattr(parent, "_ds", None)
        # Ansible also wraps tasks in blocks that nobody wrote.
        if isinstance(parent, Task) or isinstance(written, dict) and "block" in written:
            within.append(project.locate(written))
        parent = parent._parent
    return dict(project.locate(getattr(task, "_ds", None)), action=short_action(task.action), within=[place for place in within if place])


def included_file(path: str, project: Project) -> List[str]:
    """Gives the project's name for a file that include_tasks loaded. For include_role, Ansible tells only the role's name."""
    name = project.name_of(path) if os.path.isfile(path) else None
    return [name] if name else []


def give_environment(playbook: Playbook, environment: Json) -> None:
    """Puts an environment keyword on every play, below whatever the play sets itself."""
    # From Ansible 2.19 on, a text is expanded only if it is marked as trusted.
    trust = getattr(template, "trust_as_template", str)
    given = {name: trust(str(value)) for name, value in environment.items()}
    for play in playbook.get_plays():
        own = play.environment or []
        play.environment = [given, *own] if isinstance(own, list) else [given, own]
