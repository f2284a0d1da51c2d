"""Compiles each Jinja template once. Ansible compiles it anew at every use, in a worker that then ends."""

from typing import Any, Iterator, Optional, Union

from jinja2 import Environment, nodes

from . import store

_compile = Environment.compile


def compile_once() -> None:
    setattr(Environment, "compile", _compile_or_load)


def _compile_or_load(
    environment: Environment, source: Union[str, nodes.Template], name: Optional[str] = None, filename: Optional[str] = None,
    raw: bool = False, defer_init: bool = False,
) -> Any:
    options = (name, filename, raw, defer_init)
    try:
        # Unlike the text, its tokens show which delimiters apply and how backslashes are read.
        content = list(environment.lex(source, name, filename)) if isinstance(source, str) else source
    except Exception:
        return _compile(environment, source, *options)  # which reports the error as usual
    path = store.path_of(content, options, type(environment).__name__, environment.newline_sequence, environment.finalize is None)
    code = store.load(path)
    if code is None:
        code = _compile(environment, source, *options)
        if all(_compiles_alike(environment, source)):
            store.save(path, code)
    return code


def _compiles_alike(environment: Environment, source: Union[str, nodes.Template]) -> Iterator[bool]:
    """Says for each filter and test whether it would give the same code next time."""
    tree = environment.parse(source) if isinstance(source, str) else source
    for call in tree.find_all((nodes.Filter, nodes.Test)):
        # Jinja may apply a filter to constants while it compiles, and {{ 60 | random }} must differ between hosts.
        yield call.node is None or not _is_constant(call.node) or not environment.optimized
        # A role that is included later can bring a missing one.
        try:
            yield (environment.filters if isinstance(call, nodes.Filter) else environment.tests).get(call.name) is not None
        except Exception:
            yield False


def _is_constant(node: nodes.Node) -> bool:
    """Errs towards yes: only a value that starts from a variable is taken as not constant."""
    while isinstance(node, (nodes.Filter, nodes.Test, nodes.Getattr, nodes.Getitem, nodes.Call)) and node.node is not None:
        node = node.node
    return not isinstance(node, nodes.Name)
