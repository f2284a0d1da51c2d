"""Keeps Ansible from repeating work. Whatever can have an effect still runs in its own worker, and every module in its own process on the node.

Where a release of Ansible lacks what a part hooks into, that part does nothing.
"""

import atexit
import functools
import gc
import os

from . import facts, modules, templates, unforked, variables, workers


@functools.lru_cache(maxsize=None)
def apply() -> None:
    # A worker that collects garbage would walk, and so copy, all of its parent's objects. So would Python as it exits.
    if hasattr(gc, "freeze"):
        os.register_at_fork(after_in_child=gc.freeze)
        atexit.register(gc.freeze)
    gc.set_threshold(50000)
    _share_tagged_text()
    facts.prepare_once()
    templates.compile_once()
    variables.wrap_on_use()
    modules.scan_once()
    modules.add_prelude()
    workers.share_imports()
    workers.wake_for_results()
    unforked.try_without_worker()
    modules.pack_ahead()  # last, so that it counts the tasks that get no worker too


def _share_tagged_text() -> None:
    """From core 2.19, most of the time that loading a playbook takes goes into copying strings, which cannot change."""
    try:
        from ansible.module_utils._internal._datatag import _AnsibleTaggedStr
    except ImportError:
        return
    setattr(_AnsibleTaggedStr, "__deepcopy__", lambda text, memo: text)
