"""Loads in Ansible's main process what every worker would otherwise load for itself."""

import importlib
import os
import sys
import tempfile
from typing import Any, Set

from ansible.executor.process.worker import WorkerProcess
from ansible.plugins.loader import action_loader, filter_loader, test_loader

# Modules are shared only if they are installed. The project's own may do anything when they are imported.
_INSTALLED = tuple(folder + os.sep for folder in sys.path if folder.endswith("-packages") or "/lib/python" in folder)


def share_imports() -> None:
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


def _is_installed(module: object) -> bool:
    return str(vars(module).get("__file__")).startswith(_INSTALLED) if isinstance(module, type(sys)) else False


def _try(load: Any, name: str, **options: bool) -> None:
    try:
        load(name, **options)
    except Exception:
        pass  # a worker that needs it reports the error
