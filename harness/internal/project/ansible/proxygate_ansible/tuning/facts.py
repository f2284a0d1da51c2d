"""From core 2.19, a host's facts are decoded from JSON, copied and cleaned for every task. This does so only when they have changed."""

import functools
from typing import Any, Callable, Dict, Tuple

from ansible.vars import manager

Facts = Dict[str, Any]
_HOSTS = 16


def prepare_once() -> None:
    try:
        from ansible._internal._plugins._cache import PluginInterposer

        decode, key = PluginInterposer._decode, PluginInterposer._PAYLOAD_KEY
    except (ImportError, AttributeError):
        return
    decode_text = functools.lru_cache(maxsize=_HOSTS)(lambda text: decode(PluginInterposer, {key: text}))
    # Ansible adds new facts to the mapping that it gets. It changes the values only in a worker, which has its own memory.
    setattr(PluginInterposer, "_decode", lambda self, stored: dict(decode_text(stored[key])))
    setattr(manager, "clean_facts", _remembering(manager.clean_facts))
    # Hosts without facts get the same result, and a worker notes the Python that it has found on one of them in there.
    namespace = _remembering(manager.namespace_facts)
    setattr(manager, "namespace_facts", lambda facts: {"ansible_facts": dict(namespace(facts)["ansible_facts"])})


def _remembering(prepare: Callable[[Facts], Facts]) -> Callable[[Facts], Facts]:
    known: Dict[Tuple[object, ...], Tuple[Facts, Facts]] = {}

    def prepare_or_recall(facts: Facts) -> Facts:
        key = (*facts, *map(id, facts.values()))
        if key not in known:
            if len(known) >= _HOSTS:
                known.clear()
            known[key] = prepare(facts), dict(facts)  # the second keeps the values, and so their ids, in use
        return known[key][0]

    return prepare_or_recall
