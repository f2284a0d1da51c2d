"""From core 2.19, a host's facts are decoded from JSON, copied and cleaned for every task. This does so only when they have changed."""

import functools
from typing import Callable, Dict, Tuple

from ansible.vars import manager

Facts = Dict[str, object]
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
    for name in ("clean_facts", "namespace_facts"):
        setattr(manager, name, _remembering(getattr(manager, name)))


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
