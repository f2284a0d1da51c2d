"""Keeps Ansible from repeating work. Every task still runs in its own worker, and every module in its own process on the node.

Where a release of Ansible lacks what a part hooks into, that part does nothing.
"""

import atexit
import functools
import gc
import os

from ansible import constants

from . import modules, templates, workers


@functools.lru_cache(maxsize=None)
def apply() -> None:
    # A worker that collects garbage would walk, and so copy, all of its parent's objects. So would Python as it exits.
    if hasattr(gc, "freeze"):
        os.register_at_fork(after_in_child=gc.freeze)
        atexit.register(gc.freeze)
    gc.set_threshold(50000)
    # By default Ansible looks for results a thousand times a second, on the cores that the nodes need. No variable sets this.
    constants.DEFAULT_INTERNAL_POLL_INTERVAL = max(constants.DEFAULT_INTERNAL_POLL_INTERVAL, 0.003)
    _share_tagged_text()
    _decode_facts_once()
    templates.compile_once()
    modules.scan_once()
    modules.add_prelude()
    workers.share_imports()


def _share_tagged_text() -> None:
    """From core 2.19, most of the time that loading a playbook takes goes into copying strings, which cannot change."""
    try:
        from ansible.module_utils._internal._datatag import _AnsibleTaggedStr
    except ImportError:
        return
    setattr(_AnsibleTaggedStr, "__deepcopy__", lambda text, memo: text)


def _decode_facts_once() -> None:
    """From core 2.19, a host's facts are decoded from JSON whenever its variables are needed."""
    try:
        from ansible._internal._plugins._cache import PluginInterposer

        decode, key = PluginInterposer._decode, PluginInterposer._PAYLOAD_KEY
    except (ImportError, AttributeError):
        return
    decode_text = functools.lru_cache(maxsize=16)(lambda text: decode(PluginInterposer, {key: text}))
    # Ansible adds new facts to the mapping that it gets, and copies the values before it hands them to a task.
    setattr(PluginInterposer, "_decode", lambda self, stored: dict(decode_text(stored[key])))
