"""Runs on the node, in a module's own process, before the module. Most of that process's time goes into imports."""
import _imp
import _thread
import atexit
import gc
import marshal
import os
import sys
import zipimport

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

# Ansible's libraries import these for what few modules need. Each is loaded when it is first used.
DEFERRED = {"argparse", "bz2", "decimal", "linecache", "logging", "lzma", "platform", "stringprep", "tokenize", "traceback"}
STORE = "/dev/shm/proxygate-compiled-%d-%08x" % (os.geteuid(), sys.hexversion)
Module = type(sys)

try:
    with open(STORE, "rb") as file:
        stored: "dict[object, bytes]" = marshal.loads(file.read())
except OSError:
    stored = {}
known = len(stored)


def save() -> None:
    try:
        if len(stored) > known:
            with open("%s.%d" % (STORE, os.getpid()), "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                marshal.dump(stored, file)
            os.rename(file.name, STORE)
    except OSError:
        pass  # the next module compiles for itself


def once(key: object, make: "Callable[[], Any]") -> "Any":
    if key not in stored:
        stored[key] = marshal.dumps(make())
    return marshal.loads(stored[key])


find_code = zipimport._get_module_code
found: "dict[str, object]" = {}


def find_code_once(importer: zipimport.zipimporter, name: str) -> object:
    """A module comes with its libraries in a new zip, and Python would unpack and compile each of them twice."""
    files = zipimport._zip_directory_cache.get(importer.archive, {})
    stem = importer.prefix + name.rpartition(".")[2]
    entry = files.get(stem + "/__init__.py") or files.get(stem + ".py")
    if entry is None or "_payload" not in importer.archive:
        return find_code(importer, name)
    path, size, checksum = entry[0], entry[3], entry[7]
    if path not in found:
        found[path] = once((name, size, checksum), lambda: find_code(importer, name)[0])
        _imp._fix_co_filename(found[path], path)
    return found[path], path.endswith("/__init__.py"), path


def compile_once(source: str, filename: str, mode: str) -> object:
    return once((source, filename, mode), lambda: compile(source, filename, mode))


# These modules generate source for each class or annotation, and hand it to the built-in function of that name.
GENERATORS = {
    "typing": ("compile", compile_once),
    "dataclasses": ("exec", lambda source, *scopes: exec(compile_once(source, "<string>", "exec"), *scopes)),
    "collections": ("eval", lambda source, *scopes: eval(compile_once(source, "<string>", "eval"), *scopes)),
}


def defer(module: Module, load: "Callable[[Module], None]") -> None:
    lock, waiting = _thread.RLock(), [module]

    def load_and_get(name: str) -> object:
        with lock:
            # The import system asks for __path__ to learn whether a module is a package.
            if waiting and name != "__path__":
                load(waiting.pop())
        return object.__getattribute__(module, name)

    module.__getattr__ = load_and_get


class Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> object:
        if name not in DEFERRED and name not in GENERATORS:
            return None
        spec = zipimport._bootstrap_external.PathFinder.find_spec(name)
        if spec is not None and str(spec.origin).startswith(os.path.dirname(os.__file__)):
            load = spec.loader.exec_module
            if name in DEFERRED:
                spec.loader.exec_module = lambda module: defer(module, load)
            else:
                spec.loader.exec_module = lambda module: (setattr(module, *GENERATORS[name]), load(module))
        return spec


zipimport._get_module_code = find_code_once
sys.meta_path.insert(0, Finder)
gc.set_threshold(100000)
atexit.register(gc.freeze)
atexit.register(save)
