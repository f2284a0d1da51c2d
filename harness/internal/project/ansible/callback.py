"""Tells proxygate which task runs on which host and where it is written, and stops a playbook early."""

import atexit
import json
import os
import re
import signal
import sys
import tempfile
import time
import weakref
from typing import Any, Callable, Dict, List, Mapping, Optional, Set, Tuple

from ansible import context
from ansible.executor.stats import AggregateStats
from ansible.inventory.host import Host
from ansible.playbook import Playbook
from ansible.playbook.handler import Handler
from ansible.playbook.included_file import IncludedFile
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible.plugins.callback import CallbackBase

# The plugin stays in a kept lab, where a user may run Ansible by hand. It then reports nothing.
# Neither does an ansible-playbook that a task starts, as the variable is not handed on.
SETTINGS: Dict[str, Any] = json.loads(os.environ.pop("LAB_CALLBACK", "{}"))
sys.path.append(SETTINGS.get("library", "/root/proxygate/python"))

from proxygate_ansible import needs, plays, sites, tracing  # noqa: E402
from proxygate_ansible.documents import Json, Project  # noqa: E402
from proxygate_ansible.variables import Facts, Scope  # noqa: E402

DOCUMENTATION = """
name: proxygate_tasks
type: aggregate
short_description: reports tasks to proxygate
description: Appends a line of JSON for every task's start and end.
"""

# The class of a task's result has changed its name between releases.
Result = Any

ANALYSIS_SECONDS = 120
# These actions start no process on the host.
_CONTROLLER_ACTIONS = {
    "set_fact", "debug", "assert", "fail", "add_host", "group_by", "meta", "include_vars", "include", "include_tasks", "include_role",
}
_FACT_ACTIONS = {"setup", "gather_facts"}
# raw warns about any environment, and the others would store the variable among the facts.
_UNMARKED_ACTIONS = {"raw", *_FACT_ACTIONS, *_CONTROLLER_ACTIONS}


def name_and_role(task: Task) -> Tuple[str, str]:
    """Gives a task's own name, without the role that Ansible puts in front, and that role."""
    role = task._role.get_name() if task._role else ""
    name = task.get_name().strip()
    if role and name.startswith(role + " : "):
        name = name[len(role) + 3:]
    return name, role


def is_unasked(task: Task, name: str) -> bool:
    """Says whether a task would run whatever tags were given, and so cannot show that they are right."""
    if isinstance(task, Handler) or name == "Gathering Facts":
        return True
    asked = set(context.CLIARGS.get("tags") or ["all"])
    return "always" in task.tags and not any(tag in asked for tag in ["all", "tagged", *task.tags])


def shorten(text: str, limit: int = 4000) -> str:
    """Cuts between words, because the redactor would not recognise half a password."""
    return text if len(text) <= limit else re.sub(r"\S*\Z", "", text[:limit + 1])


def task_variables() -> Mapping[str, object]:
    """Gives the variables that the strategy is about to hand to a task.

    Ansible passes them to no callback, and to compute them again would run the project's lookups a second time.
    """
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code.co_name != "_queue_task":
        frame = frame.f_back
    return frame.f_locals.get("task_vars", {}) if frame else {}


def call_weakly(method: Callable[[], None]) -> Callable[[], None]:
    """Wraps a method so that it does not keep its object alive.

    Python drops its fork hooks last of all when it exits, and Python 3.9.2 crashes if they still hold Ansible's objects then.
    """
    reference = weakref.WeakMethod(method)

    def call() -> None:
        alive = reference()
        if alive:
            alive()

    return call


class Started:
    """A task that is running on a host."""

    def __init__(self, number: int, task: Task, scope: Scope) -> None:
        self.number = number
        self.task = task
        self.scope = scope
        self.runs: List[tracing.Run] = []
        self.delegates: Set[str] = set()
        # A survey goes on after this task has failed, and counts the failure at the playbook's end.
        self.passable = bool(SETTINGS.get("survey")) and needs.can_be_passed(task)

    def add_run(self, result: Result) -> None:
        self.runs.append(tracing.Run(plays.short_action(result._task.action), result._task.args, result._result))
        if result._task.delegate_to:
            self.delegates.add(str(result._task.delegate_to))


class ReadFiles:
    """Passes the names of the project's files that a task opens from its worker process to the main one."""

    def __init__(self, project: Project) -> None:
        self._folders = tuple(folder + os.sep for folder in project.folders)
        self._file = tempfile.TemporaryFile("a+b", buffering=0)
        self._offset = 0
        self._by_task: Dict[int, Set[str]] = {}

    def watch(self, number: int) -> None:
        """Runs in the worker. An audit hook sees a template however it is loaded: by the module, a lookup or an include."""
        def on_event(event: str, args: Tuple[Any, ...]) -> None:
            if event == "open" and not isinstance(args[0], int) and not args[2] & (os.O_WRONLY | os.O_RDWR):
                path = os.path.abspath(os.fsdecode(args[0]))
                if path.startswith(self._folders) and not path.endswith(".pyc"):
                    self._file.write(json.dumps([number, path]).encode() + b"\n")

        sys.addaudithook(on_event)

    def take(self, number: int) -> List[str]:
        descriptor = self._file.fileno()
        whole, newline, _ = os.pread(descriptor, os.fstat(descriptor).st_size - self._offset, self._offset).rpartition(b"\n")
        self._offset += len(whole + newline)
        for reader, path in map(json.loads, whole.splitlines()):
            self._by_task.setdefault(reader, set()).add(path)
        return sorted(filter(os.path.isfile, self._by_task.pop(number, ())))


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "proxygate_tasks"
    CALLBACK_NEEDS_ENABLED = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.disabled = not SETTINGS
        if self.disabled:
            return
        self.log = os.open(SETTINGS["log"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        until = SETTINGS.get("until")
        self.until = re.compile(re.escape(until).replace(r"\*", ".*").replace(r"\?", "."), re.S) if until else None
        self.reached = False
        self.project = Project(SETTINGS["folders"])
        self.facts = Facts(self.project)
        self.read_files = ReadFiles(self.project)
        self.play: Any = None
        self.plays_left: List[Play] = []
        self.tags: Set[str] = set()
        self.count = 0
        self.names: Dict[str, Tuple[str, str]] = {}
        self.running: Dict[Tuple[str, str], Started] = {}
        self.forking: Optional[Started] = None
        self.failed: Set[str] = set()
        self.passed_over: Set[str] = set()
        self.analysis_process = 0
        self.can_watch = hasattr(sys, "addaudithook")
        if self.can_watch:
            os.register_at_fork(after_in_child=call_weakly(self.enter_worker), after_in_parent=call_weakly(self.forget_worker))
        self.tell("loaded")

    def tell(self, state: str, **fields: object) -> None:
        fields.update(state=state, nanos=int(time.time() * 1e9))
        os.write(self.log, (json.dumps(fields) + "\n").encode())

    def tell_tags(self, tags: Set[str]) -> None:
        if not tags <= self.tags:
            self.tell("described", details={"tags": sorted(tags - self.tags)})
            self.tags |= tags

    def forget_worker(self) -> None:
        self.forking = None

    def enter_worker(self) -> None:
        """Runs in the worker that Ansible forks for a task, on the worker's own copy of that task."""
        started, self.forking = self.forking, None
        if started is None:
            return
        self.read_files.watch(started.number)
        task = started.task
        if SETTINGS.get("survey"):
            needs.hurry(task)
        if started.passable:
            task.ignore_errors = True
        action = plays.short_action(task.action)
        marker = {SETTINGS["variable"]: "%d %s" % (started.number, SETTINGS["step"])}
        # A lookup runs in this process, or in one that it starts.
        self.tell("forked", id=started.number, pid=os.getpid())
        if action not in _FACT_ACTIONS:
            os.environ.update(marker)
        if action not in _UNMARKED_ACTIONS:
            given = task.environment or []
            task.environment = [*given, marker] if isinstance(given, list) else [given, marker]

    def stop_if_reached(self) -> None:
        if not self.reached:
            return
        self.wait_for_analysis()
        for host in sorted(self.failed):
            self.tell("host-failed", host=host)
        self.tell("reached")
        sys.stdout.flush()
        os._exit(2 if self.failed else 0)

    def v2_playbook_on_start(self, playbook: Playbook) -> None:
        self.plays_left = list(playbook.get_plays())
        if SETTINGS.get("environment"):
            plays.give_environment(playbook, SETTINGS["environment"])
        if not SETTINGS.get("analyse"):
            return
        # In a process of its own, the analysis runs beside the playbook, and can neither crash it nor hang it.
        self.analysis_process = os.fork()
        if self.analysis_process == 0:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(ANALYSIS_SECONDS)
                self.tell("described", details={"analysis": self.analyse()})
            finally:
                os._exit(0)
        if SETTINGS.get("may_be_killed"):
            self.wait_for_analysis()
        atexit.register(call_weakly(self.wait_for_analysis))

    def wait_for_analysis(self) -> None:
        child, self.analysis_process = self.analysis_process, 0
        if child and os.waitpid(child, 0)[1]:
            self.tell("described", details={"analysis": {"error": "the analysis crashed or took more than %d seconds" % ANALYSIS_SECONDS}})

    def analyse(self) -> Json:
        if not self.can_watch:
            return {"error": "the controller's Python is older than 3.8, and cannot tell which templates are rendered"}
        try:
            analysis = sites.analyse(self.project, [SETTINGS["playbook"]], SETTINGS["variable_files"])
            if SETTINGS["is_scenarios_own"]:
                analysis["sites"] = [site for site in analysis["sites"] if site["file"] != self.project.name_of(SETTINGS["playbook"])]
            return analysis
        except Exception as error:  # whatever a project holds, it gets its verdict
            return {"error": shorten("%s: %s" % (type(error).__name__, error), 300)}

    def v2_playbook_on_play_start(self, play: Play) -> None:
        if self.play is None:
            self.tell("described", details={"limit": plays.missing_from_limit(context.CLIARGS.get("subset"), play)})
        # With serial, a play starts once for each batch of hosts.
        repeated, self.play = self.play is not None and self.play._uuid == play._uuid, play
        if not repeated:
            del self.plays_left[:1]
        if not repeated and not self.reached:
            described, tags = plays.describe_play(play, self.project)
            self.tell("described", details={"play": described})
            self.tell_tags(tags)

    def v2_playbook_on_include(self, included: IncludedFile) -> None:
        self.tell("described", details={"files": plays.included_file(included._filename, self.project)})

    def v2_playbook_on_task_start(self, task: Task, is_conditional: bool = False) -> None:
        self.stop_if_reached()
        # Only now does the name have its variables filled in.
        self.names[task._uuid] = name_and_role(task)

    v2_playbook_on_handler_task_start = v2_playbook_on_task_start

    def v2_runner_on_start(self, host: Host, task: Task) -> None:
        name, role = self.names.get(task._uuid) or name_and_role(task)
        # A host that goes on after a failure was rescued.
        self.failed.discard(host.get_name())
        self.count += 1
        self.tell_tags(plays.tags_in(task.tags))
        self.tell("started", id=self.count, host=host.get_name(), task=name, role=role, unasked=is_unasked(task, name),
                  unmarked=plays.short_action(task.action) in {"raw", *_FACT_ACTIONS}, details=plays.describe_task(task, self.project))
        scope = Scope(task, host.get_name(), task_variables(), self.play.get_variable_manager(), self.facts)
        self.forking = self.running[host.get_name(), task._uuid] = Started(self.count, task, scope)

    def v2_runner_item_on_ok(self, result: Result) -> None:
        started = self.running.get((result._host.get_name(), result._task._uuid))
        if started:
            started.add_run(result)

    v2_runner_item_on_failed = v2_runner_item_on_ok

    def finish(self, result: Result, outcome: str, message: Optional[str] = None) -> None:
        """Reports a task's end. A message says that its failure counts."""
        name, role = self.names.get(result._task._uuid) or name_and_role(result._task)
        host = result._host.get_name()
        fields: Json = {"host": host, "task": name, "role": role, "message": message or "", "details": {"outcome": outcome}}
        # A meta task has an end and no start.
        started = self.running.pop((host, result._task._uuid), None)
        try:
            if started:
                fields["id"] = started.number
                self.trace(started, result, fields)
        finally:
            self.tell("done" if message is None else "failed", **fields)
            if outcome != "skipped" and message is None and self.until and any(self.until.fullmatch(n) for n in (name, role + " : " + name)):
                self.reached = True

    def trace(self, started: Started, result: Result, fields: Json) -> None:
        read = self.read_files.take(started.number)
        if fields["details"]["outcome"] == "skipped":
            fields["details"]["paths"] = tracing.unwritten_paths(started.task, started.scope)
            return
        if started.task.loop is None:
            started.add_run(result)
        fields["delegates"] = sorted(started.delegates)
        if fields["message"]:
            fields["details"]["needs"] = needs.of(started.task, started.runs)
        fields["details"]["read"] = sorted({name for name in map(self.project.name_of, read) if name})
        self.facts.add(started.task, started.scope, fields["delegates"])
        if plays.short_action(started.task.action) not in _CONTROLLER_ACTIONS:
            fields["details"].update(tracing.Tracer(self.project, started.task, started.scope, started.runs).describe(read))

    def v2_runner_on_ok(self, result: Result) -> None:
        self.finish(result, "changed" if result.is_changed() else "ok")

    def v2_runner_on_skipped(self, result: Result) -> None:
        self.finish(result, "skipped")

    def v2_runner_on_failed(self, result: Result, ignore_errors: bool = False, outcome: str = "failed") -> None:
        started = self.running.get((result._host.get_name(), result._task._uuid))
        if started and started.passable and outcome == "failed":
            self.passed_over.add(result._host.get_name())
        elif ignore_errors:
            self.finish(result, outcome)
            return
        items = [item for item in result._result.get("results", ()) if hasattr(item, "get") and item.get("failed")]
        failure = items[0] if items else result._result
        message = "\n".join(str(failure[key]).strip() for key in ("msg", "stderr", "stdout", "censored") if failure.get(key))
        self.failed.add(result._host.get_name())
        self.finish(result, outcome, shorten(message))

    def v2_runner_on_unreachable(self, result: Result) -> None:
        self.v2_runner_on_failed(result, result._task.ignore_unreachable, "unreachable")

    def v2_playbook_on_stats(self, stats: AggregateStats) -> None:
        self.wait_for_analysis()
        self.failed = {host for host in stats.processed if stats.failures.get(host) or stats.dark.get(host)}
        self.stop_if_reached()
        if self.plays_left:
            self.tell("described", details={"unstarted": self.plays_left[0].get_name()})
        for host in sorted(self.failed | self.passed_over):
            self.tell("host-failed", host=host)
        if self.passed_over:
            sys.stdout.flush()
            os._exit(2)
