"""From core 2.19, starts no worker for a task that only computes a value: one that is skipped, or an action such as set_fact.

Two thirds of Kubespray's tasks are such, and a worker costs more than they do. The main process runs Ansible's own executor
on a copy of the task, and gives up before anything that could have an effect. A worker then starts from the beginning.
"""

import copy
import os
import threading
from typing import Any, Dict, NoReturn, Optional

from ansible.executor.process import worker as process
from ansible.plugins import action
from ansible.plugins.loader import action_loader

_PURE_ACTIONS = {"assert", "debug", "include_role", "include_tasks", "set_fact"}
# To try these twice would change their odds.
_CHANCE = {"ansible.builtin.random", "ansible.builtin.shuffle"}


class _Trial(threading.local):
    is_on = False


_trial = _Trial()


class _NeedsWorker(BaseException):
    """Is no Exception, so that Ansible does not take it for the task's failure."""


def _give_up(*args: object) -> NoReturn:
    raise _NeedsWorker


def try_without_worker() -> None:
    try:
        from ansible._internal._templating import _jinja_plugins as plugins

        look_up, call, result_class = plugins._invoke_lookup, plugins.JinjaPluginIntercept._invoke_plugin, process._RawTaskResult
    except (ImportError, AttributeError):
        return
    start = process.WorkerProcess.start

    def look_up_in_worker(**arguments: Any) -> Any:
        return _give_up() if _trial.is_on else look_up(**arguments)

    def call_if_pure(instance: Any, *args: Any, **kwargs: Any) -> Any:
        if _trial.is_on and (instance.ansible_name in _CHANCE or not instance.ansible_name.startswith("ansible.builtin.")):
            _give_up()
        return call(instance, *args, **kwargs)

    def start_if_needed(worker: Any) -> None:
        task = _copy_to_try(worker._task)
        result = task and _result_of(task, worker)
        if result and not result.get("failed"):
            worker._final_q.send_task_result(result_class(host=worker._host, task=task, return_data=result, task_fields=task.dump_attrs()))
        else:
            start(worker)

    setattr(plugins, "_invoke_lookup", look_up_in_worker)
    setattr(plugins.JinjaPluginIntercept, "_invoke_plugin", staticmethod(call_if_pure))
    setattr(process.WorkerProcess, "start", start_if_needed)


def _copy_to_try(task: Any) -> Any:
    """Gives None if the task is sure to need a worker."""
    # Loops and retries report as they go, which could not be taken back.
    if task.loop is not None or task.loop_with:
        return None
    if _is_pure(task.action) and not (task.until or task.retries or task.async_val):
        return task.copy(exclude_tasks=True)  # with its blocks, whose templates the executor replaces by their values
    if not task.when:
        return None
    task = copy.copy(task)
    task.post_validate = _give_up  # which is the executor's first call once the condition holds
    return task


def _is_pure(name: str) -> bool:
    if name.removeprefix("ansible.builtin.") not in _PURE_ACTIONS:
        return False
    plugin = action_loader.find_plugin(name)  # the includes have none, and a project can bring its own
    return plugin is None or os.path.dirname(plugin) == os.path.dirname(action.__file__)


def _result_of(task: Any, worker: Any) -> Optional[Dict[str, object]]:
    _trial.is_on = True
    try:
        with process._task.TaskContext(task):
            return process.TaskExecutor(
                worker._host, task, dict(worker._task_vars), worker._play_context, worker._loader,
                worker._shared_loader_obj, worker._final_q, worker._variable_manager,
            ).run()
    except (_NeedsWorker, Exception):
        return None
    finally:
        _trial.is_on = False
