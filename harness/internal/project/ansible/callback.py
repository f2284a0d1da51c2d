"""Tells proxygate which task runs on which host, and stops a playbook early."""

import gc
import json
import os
import re
import sys
import time

from ansible import constants, context
from ansible.playbook.handler import Handler
from ansible.plugins.callback import CallbackBase

DOCUMENTATION = """
name: proxygate_tasks
type: aggregate
short_description: reports tasks to proxygate
description: Appends a line of JSON for every task's start and end.
"""

# Ansible forks a worker for each task. One that collects garbage would walk, and so copy, all of its parent's
# objects, which with a large playbook takes longer than the task.
if hasattr(gc, "freeze"):
    os.register_at_fork(after_in_child=gc.freeze)
gc.set_threshold(50000)
# By default it looks for results a thousand times a second, on the cores that the nodes need. No variable sets this.
constants.DEFAULT_INTERNAL_POLL_INTERVAL = max(constants.DEFAULT_INTERNAL_POLL_INTERVAL, 0.005)


def describe(task):
    """Gives a task's own name, without the role that Ansible puts in front, and that role."""
    role = task._role.get_name() if task._role else ""
    name = task.get_name().strip()
    if role and name.startswith(role + " : "):
        name = name[len(role) + 3:]
    return name, role


def unasked(task):
    """Says whether a task would run whatever tags were given, and so cannot show that they are right."""
    if isinstance(task, Handler):
        return True
    asked = set(context.CLIARGS.get("tags") or ["all"])
    return "always" in task.tags and not any(tag in asked for tag in ["all", "tagged", *task.tags])


def shorten(text, limit=4000):
    """Cuts between words: half a password would escape the redactor."""
    return text if len(text) <= limit else re.sub(r"\S*\Z", "", text[:limit + 1])


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "proxygate_tasks"
    CALLBACK_NEEDS_ENABLED = False

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.log = None
        # The file is left in a kept lab, where Ansible may be run by hand.
        if "PROXYGATE_TASK_LOG" in os.environ:
            self.log = os.open(os.environ["PROXYGATE_TASK_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        until = os.environ.get("PROXYGATE_UNTIL")
        self.until = until and re.compile(re.escape(until).replace(r"\*", ".*").replace(r"\?", "."), re.S)
        self.reached = False
        self.names = {}
        self.failed = set()
        self.tell("loaded")

    def tell(self, state, **fields):
        if self.log is not None:
            fields.update(state=state, nanos=int(time.time() * 1e9))
            os.write(self.log, (json.dumps(fields) + "\n").encode())

    def stop_if_reached(self):
        if not self.reached:
            return
        for host in sorted(self.failed):
            self.tell("host-failed", host=host)
        self.tell("reached")
        sys.stdout.flush()
        os._exit(2 if self.failed else 0)

    def v2_playbook_on_task_start(self, task, is_conditional=False):
        self.stop_if_reached()
        # Only now does the name have its variables filled in.
        self.names[task._uuid] = describe(task)

    v2_playbook_on_handler_task_start = v2_playbook_on_task_start

    def v2_runner_on_start(self, host, task):
        name, role = self.names.get(task._uuid) or describe(task)
        # A host that goes on after a failure was rescued.
        self.failed.discard(host.get_name())
        self.tell("started", host=host.get_name(), task=name, role=role, unasked=unasked(task))

    def finish(self, result, state, ran=True, **fields):
        name, role = self.names.get(result._task._uuid) or describe(result._task)
        self.tell(state, host=result._host.get_name(), task=name, role=role, **fields)
        if ran and self.until and any(self.until.fullmatch(n) for n in (name, role + " : " + name)):
            self.reached = True

    def v2_runner_on_ok(self, result):
        self.finish(result, "done")

    def v2_runner_on_skipped(self, result):
        self.finish(result, "done", ran=False)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        if ignore_errors:
            self.finish(result, "done")
            return
        outcome = result._result
        items = [item for item in outcome.get("results", ()) if hasattr(item, "get") and item.get("failed")]
        outcome = items[0] if items else outcome
        message = "\n".join(str(outcome[key]).strip() for key in ("msg", "stderr", "stdout", "censored") if outcome.get(key))
        self.failed.add(result._host.get_name())
        self.finish(result, "failed", ran=False, message=shorten(message))

    def v2_runner_on_unreachable(self, result):
        self.v2_runner_on_failed(result, ignore_errors=result._task.ignore_unreachable)

    def v2_playbook_on_stats(self, stats):
        self.failed = {host for host in stats.processed if stats.failures.get(host) or stats.dark.get(host)}
        if self.reached:
            self.stop_if_reached()
        for host in sorted(self.failed):
            self.tell("host-failed", host=host)
