"""Shortens the start of a worker, and the main process's wait for its result."""

import importlib
import os
import sys
import tempfile
import threading
import time
import types
from typing import Any, Set

from ansible import constants
from ansible.executor import task_queue_manager
from ansible.executor.process.worker import WorkerProcess
from ansible.plugins import strategy
from ansible.plugins.loader import action_loader, filter_loader, test_loader

# Modules are shared only if they are installed. The project's own may do anything when they are imported.
_INSTALLED = tuple(folder + os.sep for folder in sys.path if folder.endswith("-packages") or "/lib/python" in folder)


def share_imports() -> None:
    """Loads in the main process what every worker would otherwise load for itself."""
    start, run = WorkerProcess.start, WorkerProcess.run
    reported = tempfile.TemporaryFile("a+b", buffering=0)
    tried: Set[str] = set()
    offset = 0

    def start_prepared(worker: Any) -> None:
        nonlocal offset
        lines, newline, _ = os.pread(reported.fileno(), 1 << 20, offset).rpartition(b"\n")
        offset += len(lines + newline)
        for name in lines.decode().split():
            if name not in tried:
                tried.add(name)
                _try(importlib.import_module, name)
        _try(filter_loader.get, "bool")
        _try(test_loader.get, "succeeded")
        _try(action_loader.get, "ansible.legacy.normal", class_only=True)
        start(worker)

    def run_and_report(worker: Any) -> None:
        inherited = len(sys.modules)
        run(worker)
        if len(sys.modules) > inherited:
            new = [name for name in list(sys.modules)[inherited:] if _is_installed(sys.modules[name])]
            reported.write(" ".join(new).encode() + b"\n")

    setattr(WorkerProcess, "start", start_prepared)
    setattr(WorkerProcess, "run", run_and_report)


def wake_for_results() -> None:
    """By default Ansible looks for results a thousand times a second, on the cores that the nodes need. This wakes it for each instead."""
    queue = getattr(task_queue_manager, "FinalQueue", None)
    if queue is None:
        return
    get, arrived = queue.get, threading.Event()

    def wake_and_get(*args: Any, **kwargs: Any) -> Any:
        arrived.set()  # the thread that asks for the next result has handed on the last one
        return get(*args, **kwargs)

    def wait(seconds: float) -> None:
        # The other waits of this module are for a free worker, and much shorter.
        arrived.wait(0.01 if seconds == constants.DEFAULT_INTERNAL_POLL_INTERVAL else seconds)
        arrived.clear()

    setattr(queue, "get", wake_and_get)
    setattr(strategy, "time", types.SimpleNamespace(**{**vars(time), "sleep": wait}))


def _is_installed(module: object) -> bool:
    return str(vars(module).get("__file__")).startswith(_INSTALLED) if isinstance(module, type(sys)) else False


def _try(load: Any, name: str, **options: bool) -> None:
    try:
        load(name, **options)
    except Exception:
        pass  # a worker that needs it reports the error
