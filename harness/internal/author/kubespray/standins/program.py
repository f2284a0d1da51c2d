#!/usr/bin/python3
"""Stands in for the program that it is installed as.

It answers just enough for Kubespray to go on, and it opens a connection where
the real program would, which is how the lab learns the environment it was handed.
"""
import json
import os
import re
import sys

NAME = os.path.basename(sys.argv[0])
ARGS = sys.argv[1:]
HOME = "/opt/stand-ins"
KUBE = "/etc/kubernetes"


def write(path, text):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)


def read(path):
    with open(path) as file:
        return file.read()


def field(path, key):
    found = re.search(r'^\s*%s: *"?([^"\s]+)' % key, read(path), re.M)
    return found.group(1) if found else ""


def option(name):
    return re.search(r"--%s[= ](\S+)" % name, " ".join(ARGS)).group(1)


def config():
    return option("config")


def proxy_for(url):
    """Chooses as Go does, since all the real programs are written in it."""
    import ipaddress

    def variable(name):
        return os.environ.get(name.upper()) or os.environ.get(name, "")

    def parse(kind, text):
        try:
            return kind(text)
        except ValueError:
            return None

    address = parse(ipaddress.ip_address, url.hostname)
    if url.hostname == "localhost" or address and address.is_loopback:
        return ""
    for entry in filter(None, (e.strip().lower() for e in variable("no_proxy").split(","))):
        network = parse(lambda text: ipaddress.ip_network(text, strict=False), entry)
        if entry in ("*", url.hostname, url.netloc) or address and network and address in network:
            return ""
        if not address and url.hostname.endswith("." + entry.lstrip("*.")):
            return ""
    return variable(url.scheme + "_proxy")


def fetch(address, verify=True):
    import ssl
    import urllib.parse
    import urllib.request

    url = urllib.parse.urlsplit(address)
    proxy = proxy_for(url)
    urllib.request.proxy_bypass = lambda host: False
    context = ssl.create_default_context() if verify else ssl._create_unverified_context()
    urllib.request.build_opener(
        urllib.request.ProxyHandler({url.scheme: proxy} if proxy else {}),
        urllib.request.HTTPSHandler(context=context),
    ).open(address, timeout=30).read()


def call(server):
    """The route is the evidence. A site's load balancer is not in the lab, so no answer is needed."""
    try:
        fetch(server + "/healthz", verify=False)
    except OSError:
        pass


def call_api():
    if os.path.exists(KUBE + "/admin.conf"):
        call(field(KUBE + "/admin.conf", "server"))


def write_certificates():
    for name in ("ca", "sa", "apiserver", "apiserver-kubelet-client", "front-proxy-ca", "front-proxy-client"):
        for kind in (".crt", ".key"):
            write(KUBE + "/ssl/" + name + kind, read(HOME + "/tls" + kind))
    write(KUBE + "/ssl/sa.pub", read(HOME + "/tls.crt"))
    if "--config" in " ".join(ARGS):
        name_api_server(read(config()))


def name_api_server(settings):
    """An upgrade looks for each of the configured names in the API server's certificate."""
    import subprocess

    lists = re.findall(r"certSANs:\n((?: *- .*\n)+)", settings)
    names = re.findall(r'- "?([^"\s]+)', "".join(lists))
    if names:
        names = ",".join(("IP:" if re.fullmatch(r"[\d.]+|.*:.*", name) else "DNS:") + name for name in names)
        request = ["openssl", "req", "-x509", "-key", HOME + "/tls.key", "-subj", "/CN=stand-in", "-addext", "subjectAltName=" + names]
        write(KUBE + "/ssl/apiserver.crt", subprocess.check_output(request, text=True))


def write_manifests():
    """Real kubeadm copies every proxy variable that has a value into the static pods."""
    env = "".join(
        "    - name: %s\n      value: %s\n" % (name, json.dumps(value))
        for name, value in sorted(os.environ.items())
        if name.lower().endswith("_proxy") and value
    )
    for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler"):
        # Some revisions replace this argument's line, and would otherwise append theirs to the file.
        command = "    command:\n    - %s\n" % name + ("    - --etcd-servers=\n" if name == "kube-apiserver" else "")
        write(
            "%s/manifests/%s.yaml" % (KUBE, name),
            "apiVersion: v1\nkind: Pod\nmetadata:\n  name: %s\n  namespace: kube-system\nspec:\n  containers:\n  - name: %s\n%s%s"
            % (name, name, command, env and "    env:\n" + env),
        )


def write_kubeconfigs(endpoint, folder=KUBE):
    # Some revisions make them all again unless they mention this address.
    text = "# https://127.0.0.1:6443\nclusters:\n- cluster:\n    server: https://%s\n" % endpoint
    for name in ("admin", "kubelet", "controller-manager", "scheduler"):
        write("%s/%s.conf" % (folder, name), text)
    write("/var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\n")


def kubeadm():
    if "images" in ARGS:
        print("%s/kube-apiserver:%s" % (field(config(), "imageRepository"), field(config(), "kubernetesVersion")))
    elif "version" in ARGS:
        print("v1.99.0")
    elif "token" in ARGS:
        print("abcdef.0123456789abcdef")
        call_api()
    elif "upload-certs" in ARGS:
        print("0" * 64)
        call_api()
    elif "certs" in ARGS:
        write_certificates()
    elif "--kubeconfig-dir" in ARGS:
        write_kubeconfigs(field(config(), "controlPlaneEndpoint"), option("kubeconfig-dir"))
    elif "upgrade" in ARGS or "control-plane" in ARGS:
        write_manifests()
        call_api()
    elif "join" in ARGS:
        endpoint = field(config(), "apiServerEndpoint") or "localhost:6443"
        write_certificates()
        write_kubeconfigs(endpoint)
        call("https://" + endpoint)
    elif "init" in ARGS and "phase" not in ARGS:
        write_certificates()
        write_kubeconfigs(field(config(), "controlPlaneEndpoint"))
        write_manifests()
        call_api()
    elif not {"validate", "print", "migrate", "kubeconfig"} & set(ARGS):
        # Such as the phases that upload the configuration and install add-ons.
        call_api()


def kubelet():
    """Answers the health checks of the static pods that a real kubelet would start."""
    import http.server
    import ssl
    import threading

    class Healthy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(HOME + "/tls.crt", HOME + "/tls.key")
    for port in (6443, 10257, 10259, 10251, 10252):
        server = http.server.ThreadingHTTPServer(("", port), Healthy)
        if port not in (10251, 10252):
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
    threading.Event().wait()


def kubectl():
    call_api()
    if any("jsonpath-as-json" in arg for arg in ARGS):
        print('[{"status": "True"}]')
    elif "json" in ARGS:
        print('{"items": []}')


def nerdctl():
    if "pull" in ARGS:
        # Like nerdctl, ctr fetches in the client and not in the daemon.
        os.execv(HOME + "/ctr", ["ctr", "-n", "k8s.io", "content", "fetch", ARGS[-1]])
    print("none:none")


def helm():
    if "version" in ARGS:
        print('version.BuildInfo{Version:"v3.99.0", GitCommit:""}')
    elif "repo" in ARGS:
        for arg in ARGS:
            if re.match("https?://", arg):
                fetch(arg.rstrip("/") + "/index.yaml")
        if "list" in ARGS:
            print("[]")
    elif "show" in ARGS:
        print("name: stand-in\nversion: 1.0.0")
    elif "plugin" not in ARGS:
        call_api()
        if "list" in ARGS:
            print("[]")


def cilium():
    if "install" in ARGS or "upgrade" in ARGS:
        fetch("https://helm.cilium.io/index.yaml")
    call_api()


if "completion" in ARGS:
    print("# no completion")
elif NAME in ("kubeadm", "kubelet", "kubectl", "nerdctl", "helm", "cilium"):
    globals()[NAME]()
