#!/usr/bin/python3 -IS
"""proxygate's guard: stands where a container runtime looks for runc, and keeps a pod from changing the host.

A node's own /proc/sys is read-only, but a privileged pod mounts a new one, and /sys too.
"""
import json
import os
import resource
import sys
from typing import Callable, List, Optional

# The lab fills this in. If it is empty, the real runc is the first other one on the PATH.
RUNC = "@RUNC@"


def below(path: str, *folders: str) -> bool:
    return any((path + "/").startswith(folder + "/") for folder in folders)


def shows_host(mount: dict) -> bool:
    """A runtime may make a bind mount writable although its source is not."""
    if mount.get("type") in ("sysfs", "cgroup"):
        return True
    source = os.path.realpath(os.path.join("/", mount.get("source") or ""))
    bound = {"bind", "rbind"} & set(mount.get("options") or [])
    return bool(bound) and below(source, "/proc", "/sys") and not below(source, "/proc/sys/net", "/sys/fs/bpf", "/sys/fs/cgroup")


def confine(spec: dict) -> None:
    linux = spec.setdefault("linux", {})
    paths = linux["readonlyPaths"] = linux.get("readonlyPaths") or []
    if "/proc/sys" not in paths:
        # What is writable under net belongs to the node's or the pod's network namespace.
        paths += ["/proc/sys/" + name for name in os.listdir("/proc/sys") if name != "net"]
    paths += [path for path in ("/proc/bus", "/proc/fs", "/proc/irq", "/proc/sysrq-trigger") if path not in paths]
    for mount in spec.get("mounts") or []:
        if shows_host(mount):
            mount["options"] = [option for option in mount.get("options") or [] if option not in ("ro", "rw")] + ["ro"]
    # runc adds the harmless devices by itself.
    linux["devices"] = []
    linux.setdefault("resources", {})["devices"] = [{"allow": False, "access": "rwm"}]
    moderate(spec["process"])


def moderate(process: dict) -> None:
    """Asks for no more than the node has: without CAP_SYS_RESOURCE runc would fail."""
    for limit in process.get("rlimits") or []:
        most = resource.getrlimit(getattr(resource, limit["type"]))[1]
        if most != resource.RLIM_INFINITY:
            limit["hard"], limit["soft"] = min(limit["hard"], most), min(limit["soft"], most)
    with open("/proc/self/oom_score_adj") as own:
        process["oomScoreAdj"] = max(process.get("oomScoreAdj") or 0, int(own.read()))


def option(args: List[str], *names: str) -> Optional[str]:
    for i, arg in enumerate(args):
        name, equals, value = arg.partition("=")
        if name in names:
            return value if equals else args[i + 1]
    return None


def edit(path: str, change: Callable[[dict], None]) -> None:
    with open(path) as file:
        document = json.load(file)
    change(document)
    with open(path, "w") as file:
        json.dump(document, file)


def real_runc() -> str:
    for path in [RUNC] if RUNC else [os.path.join(folder, "runc") for folder in os.get_exec_path()]:
        if os.access(path, os.X_OK) and not os.path.samefile(path, __file__):
            return path
    print("proxygate's pod guard: the real runc is not installed", file=sys.stderr)
    sys.exit(127)


runc, args = real_runc(), sys.argv[1:]
if "exec" in args and option(args, "--process", "-p"):
    edit(option(args, "--process", "-p"), moderate)
elif {"create", "run", "restore"} & set(args):
    edit(os.path.join(option(args, "--bundle", "-b") or ".", "config.json"), confine)
os.execv(runc, [runc] + args)
