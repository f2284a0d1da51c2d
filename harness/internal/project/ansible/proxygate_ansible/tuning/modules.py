"""Shortens the packing of a module on the controller, and its start on the node."""

import ast
import itertools
import os
from typing import Any, List, Union

from ansible import constants
from ansible.executor import module_common
from ansible.executor.process.worker import WorkerProcess
from ansible.plugins.loader import module_loader
from ansible.template import Templar
from ansible.utils.display import Display

from . import store

_ENTRY = "def _ansiballz_main("
# The prelude relies on CPython's zipimport and collector. A node may have Python 2, or PyPy as Flatcar does.
_FITS = "sys.version_info >= (3, 8) and sys.implementation.name == 'cpython'"
# Nearly every long playbook uses these.
_COMMON = ("setup", "stat", "file", "command", "copy", "get_url", "unarchive", "systemd_service", "uri", "apt")
_LONG_PLAYBOOK = 12  # tasks


def scan_once() -> None:
    """To find a module's libraries, Ansible parses all of them again for each module. It only needs their imports."""
    parse = getattr(module_common, "_compile_module_ast", None)
    if parse is None:
        return

    def parse_imports(name: str, source: Union[str, bytes]) -> ast.Module:
        if ".module_utils." not in name:
            return parse(name, source)  # the module itself also holds metadata
        path = store.path_of("imports", source)
        imports = store.load(path)
        if imports is None:
            imports = _imports_of(parse(name, source))
            store.save(path, imports)
        return ast.parse(imports)

    setattr(module_common, "_compile_module_ast", parse_imports)


def _imports_of(tree: ast.Module) -> str:
    """Ansible takes an import as optional unless it is at the top level, so the others stay nested."""
    lines: List[str] = []
    for node in ast.walk(tree):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            lines.append(("" if node in tree.body else "if True: ") + ast.unparse(node))
    return "\n".join(lines)


def pack_ahead() -> None:
    """Has an idle core fill Ansible's own cache of packed modules, which a task would otherwise wait for."""
    start, count = WorkerProcess.start, itertools.count(1)

    def start_and_pack(worker: Any) -> None:
        start(worker)
        if next(count) == _LONG_PLAYBOOK:
            # Ansible forks under this lock too, so that no other thread holds it in the child.
            with Display()._lock:
                if os.fork() == 0:
                    _pack_and_exit(Templar(worker._loader))

    # Only from core 2.19 is the cache locked against a process that is no worker.
    if hasattr(module_common, "_locking"):
        setattr(WorkerProcess, "start", start_and_pack)


def _pack_and_exit(templar: Templar) -> None:
    try:
        os.closerange(0, 3)  # a step lasts until its output is closed
        for name in _COMMON:
            module_common.modify_module(
                module_name=name, module_path=module_loader.find_plugin("ansible.builtin." + name), module_args={}, templar=templar,
                task_vars={"ansible_python_interpreter": "python3"}, module_compression=constants.DEFAULT_MODULE_COMPRESSION,
            )
    finally:
        os._exit(0)


def add_prelude() -> None:
    """Makes the script that carries a module to the node run prelude.py first."""
    with open(os.path.join(os.path.dirname(__file__), "prelude.py")) as file:
        line = "import sys\nif %s: eval(compile(%r, 'prelude', 'exec', dont_inherit=True), {})\n" % (_FITS, file.read())
    # Until core 2.19 the script was a format string.
    for name, text in (("_ANSIBALLZ_CODE", line), ("ACTIVE_ANSIBALLZ_TEMPLATE", line.replace("%", "%%"))):
        if hasattr(module_common, name):
            setattr(module_common, name, getattr(module_common, name).replace("\n" + _ENTRY, "\n" + text + _ENTRY, 1))
