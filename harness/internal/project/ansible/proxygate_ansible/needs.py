"""Says what a failed task needed and did not find, so that a scenario can be completed with it."""

import re
from typing import Iterable, Iterator, List, Mapping, Tuple

from ansible.playbook.task import Task

from .documents import Json
from .plays import short_action
from .tracing import Run

_PACKAGES = {"apt", "package", "dnf", "dnf5", "yum"}
_SERVICES = {"service", "systemd", "systemd_service"}
_DOWNLOADS = {"get_url", "uri", "unarchive", "apt_key", "rpm_key", "deb822_repository", "apt_repository"}
# For each module that needs a file on the host, the arguments that may name it.
_FILES = {
    "copy": ("src",), "slurp": ("src", "path"), "fetch": ("src",), "wait_for": ("path",), "file": ("path", "dest"),
    "lineinfile": ("path", "dest"), "blockinfile": ("path", "dest"), "replace": ("path", "dest"),
}
# These modules have no field that tells a missing thing from any other failure.
_ABSENT = re.compile(r"does not exist|not found|is absent|waiting for file|Could not find|No package|installation candidate")
_URL = re.compile(r"https?://[^\s\]]+")
_SURVEY_WAIT_SECONDS = 5


def of(task: Task, runs: Iterable[Run]) -> List[Json]:
    """Lists the needs of a task's runs that failed."""
    action = short_action(task.action)
    return [{"kind": kind, "name": name} for run in runs if run.result.get("failed", True) for kind, name in _of_run(action, run.args, run.result)]


def _of_run(action: str, args: Mapping[str, object], result: Json) -> Iterator[Tuple[str, str]]:
    def given(*keys: str) -> List[str]:
        value = next((args[key] for key in keys if args.get(key)), [])
        return [str(item) for item in value] if isinstance(value, list) else [str(value)]

    def urls(*keys: str) -> List[str]:
        return _URL.findall(" ".join(given(*keys)))

    absent = _ABSENT.search("%s %s" % (result.get("msg"), result.get("failures")))
    if action in _PACKAGES and absent:
        yield from (("package", name.strip()) for names in given("name", "pkg", "package") for name in names.split(","))
    elif action in _SERVICES and absent:
        yield from (("service", name) for name in given("name", "service", "unit"))
    elif action == "wait_for" and args.get("port") and args.get("state", "started") in ("started", "present"):
        yield "port", str(args["port"])
    elif action in _FILES and absent:
        yield from (("file", path) for path in given(*_FILES[action]) if path.startswith("/"))
    elif action in ("apt_key", "rpm_key", "deb822_repository"):
        yield from (("key", url) for url in urls("url", "key", "signed_by"))
        yield from (("repository", url) for url in urls("uris"))
    elif action == "get_url":
        yield from (("download", url) for url in urls("url"))
        yield from (("checksums", url) for url in urls("checksum"))
        if not urls("checksum") and "did not match" in str(result.get("msg")):
            yield from (("pinned-checksum", url) for url in urls("url"))


def can_be_passed(task: Task) -> bool:
    """Says whether a survey may go on after this task has failed. It must not change what a project does about a failure itself."""
    parent = task._parent
    while parent is not None and not getattr(parent, "rescue", None):
        parent = parent._parent
    ignores = task.ignore_errors and str(task.ignore_errors).strip("{ }") != "ansible_check_mode"
    return parent is None and not ignores and short_action(task.action) in {*_PACKAGES, *_SERVICES, *_FILES}


def hurry(task: Task) -> None:
    """Keeps a task of a survey from waiting long for something that the lab lacks. A task that still succeeds has done what it always does."""
    if task.failed_when:
        return
    action = short_action(task.action)
    if action == "wait_for" and (task.args.get("port") or task.args.get("path")):
        delay = str(task.args.get("delay", 0))
        if delay.isdigit():
            task.args["timeout"] = int(delay) + _SURVEY_WAIT_SECONDS
    elif task.retries and action in {*_PACKAGES, *_SERVICES, *_FILES, *_DOWNLOADS}:
        task.retries, task.delay = 1, 1
