#!/usr/bin/python3
"""Stands in for crictl, as far as Kubespray uses it: it lists, stops and removes pods and containers."""
import argparse
import re
import subprocess
import sys

SOCKET = "/run/containerd/containerd.sock"
RUNNING = 1


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def fields(message):
    """Lists a protobuf message's fields. CRI's lists hold only integers, strings and messages."""
    at = 0
    while at < len(message):
        key, at = varint(message, at)
        value, at = varint(message, at)
        if key & 7 == 2:
            value, at = message[at:at + value], at + value
        yield key >> 3, value


def call(method, target=b"", seconds=0):
    """Makes a gRPC call whose request is empty, or holds an id and a time-out."""
    request = (b"\x0a" + bytes([len(target)]) + target if target else b"") + (bytes([0x10, min(seconds, 127)]) if seconds else b"")
    curl = subprocess.run(
        ["curl", "-sS", "--noproxy", "*", "--http2-prior-knowledge", "--unix-socket", SOCKET, "--dump-header", "/dev/stderr",
         "-H", "Content-Type: application/grpc", "-H", "TE: trailers", "--data-binary", "@-",
         "http://localhost/runtime.v1.RuntimeService/" + method],
        input=b"\0" + len(request).to_bytes(4, "big") + request, capture_output=True, check=False)
    if not re.search(rb"grpc-status: 0\b", curl.stderr):
        sys.exit("%s: %s" % (method, curl.stderr.decode()))
    return curl.stdout[5:]


def listed(method):
    return [dict(fields(item)) for _, item in fields(call(method))]


def main():
    parser = argparse.ArgumentParser(prog="proxygate's stand-in for crictl")
    parser.add_argument("command", choices=["completion", "pods", "ps", "stop", "rm", "stopp", "rmp"])
    parser.add_argument("ids", nargs="*", type=str.encode)
    parser.add_argument("--name", default="", type=str.encode)
    parser.add_argument("--namespace", default="", type=str.encode)
    parser.add_argument("-t", default="0")
    for switch in "-a", "-f", "-q":
        parser.add_argument(switch, action="store_true")
    args = parser.parse_intermixed_args()

    if args.command == "pods":
        for pod in listed("ListPodSandbox"):
            metadata = dict(fields(pod[2]))
            if re.search(args.name, metadata[1]) and re.search(args.namespace, metadata[3]):
                print(pod[1].decode())
    elif args.command == "ps":
        for container in listed("ListContainers"):
            if args.a or container.get(6) == RUNNING:
                print(container[1].decode())
    elif args.command in ("stop", "rm"):
        for target in [c[1] for c in listed("ListContainers")] if args.a else args.ids:
            if args.command == "stop":
                call("StopContainer", target, int(args.t.rstrip("s")))
            else:
                call("RemoveContainer", target)
    elif args.command in ("stopp", "rmp"):
        for target in [p[1] for p in listed("ListPodSandbox")] if args.a else args.ids:
            call("StopPodSandbox" if args.command == "stopp" else "RemovePodSandbox", target)


main()
