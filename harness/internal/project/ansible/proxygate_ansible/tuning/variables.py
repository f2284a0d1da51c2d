"""From core 2.19, each template that is rendered first wraps all of the task's variables. This wraps only those that it reads.

A task of Kubespray has over a thousand variables, and renders some twenty templates.
"""

from typing import Any, Dict, Iterable, Iterator, Mapping

try:
    from ansible._internal._templating import _jinja_bits
    from ansible._internal._templating._lazy_containers import _AnsibleLazyTemplateMixin, _LazyValue
except ImportError:
    _jinja_bits = None


class _WrappedOnUse(Mapping[str, object]):
    """Reads through one of Ansible's own lazy mappings, which gets each variable when it is first asked for."""

    def __init__(self, variables: Dict[str, object]) -> None:
        self._variables = dict(variables)  # a macro must not see what the template sets after importing it
        self._wrapped = _AnsibleLazyTemplateMixin._try_create({})

    def __getitem__(self, name: str) -> object:
        if name not in self._wrapped:
            dict.__setitem__(self._wrapped, name, _LazyValue(self._variables[name]))
        return self._wrapped[name]

    def __contains__(self, name: object) -> bool:
        return name in self._variables

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)


def wrap_on_use() -> None:
    wrap_all = getattr(_jinja_bits, "_flatten_and_lazify_vars", None)
    if wrap_all is None:
        return

    def wrap(variables: Any) -> Iterable[Mapping[str, object]]:
        if type(variables) is _WrappedOnUse:
            return [variables]
        return [_WrappedOnUse(variables)] if type(variables) is dict and variables else wrap_all(variables)

    setattr(_jinja_bits, "_flatten_and_lazify_vars", wrap)
