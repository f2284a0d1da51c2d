"""Runs every real client on every case, and prints the first connection that each one makes.

usage: driver.py PLAN.json GOCLIENT

It moves into network and mount namespaces of its own. There loopback is the only interface and owns every address,
so whatever a client dials is this process. It knows nothing of the models.
"""

import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time

if sys.argv[1] != "--inside":
    os.execvp("unshare", ["unshare", "--net", "--mount", sys.executable, sys.argv[0], "--inside", *sys.argv[1:]])

# urllib3 finds out at import whether there is IPv6.
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

# Imported once and forked: these read the environment at each request, never at import.
import encodings.idna  # noqa: E402,F401
import netrc  # noqa: E402,F401
import urllib.request  # noqa: E402

import librepo  # noqa: E402
import requests  # noqa: E402

PATIENCE = 120  # seconds; only a client that hangs uses them up
with open(sys.argv[2]) as plan_file:
    PLAN = json.load(plan_file)

# A client is a command, or a function of the URL.
CLIENTS = {
    "go": [os.path.abspath(sys.argv[3]), "URL"],
    "curl": ["/usr/bin/curl", "-q", "-g", "-sS", "URL"],
    "wget": ["/usr/bin/wget", "--no-config", "--no-hsts", "-nv", "--tries=1", "-O-", "URL"],
    "urllib": urllib.request.urlopen,
    "requests": requests.get,
    "apt": ["/usr/lib/apt/apt-helper", "-oAcquire::Retries=0", "-oAPT::Sandbox::User=root", "download-file", "URL", "out"],
    "git": ["/usr/bin/git", "ls-remote", "URL"],
    "librepo": lambda url: librepo.download_url(url, 1),
}


def prepare():
    """Seals the namespaces, and hides the configuration files that could name a proxy."""
    with open("/etc/ssl/certs/ca-certificates.crt") as bundle:
        one_root = "".join(bundle.read().partition("-----END CERTIFICATE-----\n")[:2])
    subprocess.run(["bash", "-ec", """
        ip route add local 0.0.0.0/0 dev lo
        ip -6 route add local ::/0 dev lo
        # Without addresses of its own, getaddrinfo() takes a host to have no network.
        ip address add 10.97.0.1/32 dev lo
        ip address add fd97::1/128 dev lo
        for dir in /etc/apt /etc/ssl/certs "$0"; do mount -t tmpfs none "$dir"; done
        mkdir /etc/apt/apt.conf.d
        cd "$0"
        echo 'nameserver 127.0.0.1' >resolv.conf
        echo '127.0.0.1 localhost' >hosts
        echo 'hosts: files dns' >nsswitch.conf
        for file in *; do mount --bind "$file" "/etc/$file"; done
        """, tempfile.gettempdir()], check=True)
    os.chdir(tempfile.gettempdir())
    # Parsing the whole bundle would be most of a client's work, and no handshake gets as far as a certificate.
    with open("/etc/ssl/certs/ca-certificates.crt", "w") as bundle:
        bundle.write(one_root)


def answer_lookup(dns):
    query, client = dns.recvfrom(512)
    labels, i = [], 12
    while query[i]:
        labels.append(query[i + 1:i + 1 + query[i]].decode("latin-1").lower())
        i += 1 + query[i]
    address = PLAN["names"].get(".".join(labels))
    record = b""
    if address and query[i + 1:i + 3] == b"\0\1":
        record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(address)
    flags = b"\x85\x80" if address else b"\x85\x83"
    dns.sendto(query[:2] + flags + bytes([0, 1, 0, bool(record), 0, 0, 0, 0]) + query[12:i + 5] + record, client)


def overhear(connection, case):
    """Returns where a connection went, its protocol, and the proxy credentials that it offers."""
    host, port = connection.getsockname()[:2]
    seen = {"address": host.removeprefix("::ffff:"), "port": port}
    connection.settimeout(PATIENCE)
    # An FTP client waits to be greeted. One that is merely slow still says its part first.
    if "ftp://" in case["env"].get("http_proxy", "") and not select.select([connection], [], [], 0.5)[0]:
        connection.sendall(b"220 ready\r\n")
    data = connection.recv(65536)
    if not data:
        return {}  # The client gave up before its first byte.
    seen["protocol"] = {b"U": "ftp", b"\x16": "https", b"\x04": "socks4", b"\x05": "socks5"}.get(data[:1], "http")
    while seen["protocol"] == "http" and b"\r\n\r\n" not in data and (more := connection.recv(65536)):
        data += more
    if offer := re.search(rb"(?im)^proxy-authorization: basic (\S+)", data):
        seen["offered"] = offer[1].decode()
    return seen


def start(client, case, errors):
    env = {"PATH": "/usr/bin", "HOME": os.getcwd(), "GIT_CONFIG_NOSYSTEM": "1", "GIT_ASKPASS": "/bin/true"}
    env.update(sorted(case["env"].items()))
    if not callable(CLIENTS[client]):
        argv = [case["url"] if arg == "URL" else arg for arg in CLIENTS[client]]
        files = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_RDWR, 0), (os.POSIX_SPAWN_DUP2, errors, 2)]
        return os.posix_spawn(argv[0], argv, env, file_actions=files, setsid=True)
    pid = os.fork()
    if pid:
        return pid
    try:
        os.setsid()
        os.dup2(errors, 2)
        os.dup2(os.open(os.devnull, os.O_RDWR), 1)
        os.environ.clear()
        os.environ.update(env)
        CLIENTS[client](case["url"])
    except Exception as error:
        os.write(2, repr(error).encode())
    finally:
        os._exit(1)


def observe(client, case, dns, listeners):
    errors = os.memfd_create("stderr")
    pid = start(client, case, errors)
    exited = os.pidfd_open(pid)
    deadline = time.monotonic() + PATIENCE
    seen, connections = {}, []
    while True:
        ready = select.select([dns, *listeners, exited], [], [], max(0, deadline - time.monotonic()))[0]
        if not ready:
            seen = {"protocol": "hung"}
            break
        if ready[0] is dns:
            answer_lookup(dns)
        elif ready[0] == exited:
            break
        else:
            connections.append(ready[0].accept()[0])
            seen = overhear(connections[-1], case)
            # git alone waits to be asked for its credentials.
            if client != "git" or seen.get("protocol") != "http" or "offered" in seen or len(connections) > 1:
                break
            connections[-1].sendall(b"HTTP/1.1 407 Who\r\nProxy-Authenticate: Basic realm=\"lab\"\r\n"
                                    b"Content-Length: 0\r\nConnection: close\r\n\r\n")
            connections[-1].close()
    if connections and not seen:
        select.select([exited], [], [], PATIENCE)  # for its last words
    os.killpg(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    for connection in connections:
        connection.close()
    # A second attempt of this client must not count for the next one.
    while stale := select.select(listeners, [], [], 0)[0]:
        stale[0].accept()[0].close()
    if not seen:
        seen = {"stderr": os.pread(errors, 300, 0).decode(errors="replace")}
    os.close(errors)
    os.close(exited)
    return seen


def main():
    prepare()
    dns = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    dns.bind(("127.0.0.1", 53))
    listeners = [socket.create_server(("::", port), family=socket.AF_INET6, dualstack_ipv6=True) for port in PLAN["ports"]]
    for number, case in enumerate(PLAN["cases"]):
        for client in CLIENTS:
            print(json.dumps({"case": number, "client": client, **observe(client, case, dns, listeners)}), flush=True)


main()
