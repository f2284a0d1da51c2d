"""Patches zipimport on the nodes, so that it caches the code that it compiles.

Ansible ships every module with its libraries in a new zip, and compiling them again is half of a task's time.
"""
import _imp
import marshal
import os
import zipimport
from types import CodeType

compile_source = getattr(zipimport, "_compile_source", None)


def compile_once(pathname: str, source: bytes) -> CodeType:
    path = "/opt/stand-ins/compiled/" + _imp.source_hash(0, source).hex()
    try:
        with open(path, "rb") as file:
            return marshal.loads(file.read())
    except OSError:
        code = compile_source(pathname, source)
    try:
        with open("%s.%d" % (path, os.getpid()), "wb") as file:
            marshal.dump(code, file)
        os.rename(file.name, path)
    except OSError:
        pass  # only root can write there
    return code


zipimport._compile_source = compile_once
