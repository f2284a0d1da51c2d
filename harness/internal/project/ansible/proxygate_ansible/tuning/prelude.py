"""Runs on the node, in a module's own process, before the module.

A module comes with its libraries in a new zip, and Python would compile each of them twice for every task.
"""
import _imp
import atexit
import gc
import marshal
import os
import zipimport

FOLDER = "/run/proxygate-compiled/"
compile_source = getattr(zipimport, "_compile_source", None)
get_module_code = getattr(zipimport, "_get_module_code", None)
found: "dict[tuple[str, str, str], object]" = {}


def compile_once(pathname: str, source: bytes) -> object:
    path = FOLDER + _imp.source_hash(int.from_bytes(zipimport._bootstrap_external.MAGIC_NUMBER[:2], "little"), source).hex()
    try:
        with open(path, "rb") as file:
            return marshal.loads(file.read())
    except OSError:
        code = compile_source(pathname, source)
    try:
        os.makedirs(FOLDER, exist_ok=True)
        with open("%s.%d" % (path, os.getpid()), "wb") as file:
            marshal.dump(code, file)
        os.rename(file.name, path)
    except OSError:
        pass  # only root can write there
    return code


def find_once(importer: zipimport.zipimporter, name: str) -> object:
    key = importer.archive, importer.prefix, name
    if key not in found:
        found[key] = get_module_code(importer, name)
    return found[key]


zipimport._compile_source, zipimport._get_module_code = compile_once, find_once
gc.set_threshold(100000)
atexit.register(gc.freeze)
