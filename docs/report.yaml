# The run in report.png: a deploy with a download that loses its proxy, and an
# upgrade that leaks the proxy into the control plane. reports.md says how to take the picture.
version: 1
name: upgrade
nodes:
  - {name: cp1, packages: [containerd]}
  - {name: w1, packages: [containerd]}
internet:
  direct: serve
  files:
    - {url: "https://dl.example.test/*", text: hello}
    - {url: "https://vault.corp.test/token", text: hello}
  images:
    - {name: "registry.example.test/pause:3.9"}
internal: [corp.test]
steps:
  - name: deploy
    run: |
      mkdir -p /etc/systemd/system/containerd.service.d /etc/kubernetes/manifests
      cat > /etc/systemd/system/containerd.service.d/proxy.conf <<END
      [Service]
      Environment=HTTPS_PROXY=$LAB_PROXY_URL NO_PROXY=localhost,127.0.0.1,cp1,w1,10.77.0.0/24,corp.test
      END
      systemctl daemon-reload
      systemctl restart containerd
      https_proxy=$LAB_PROXY_URL curl -fsS https://dl.example.test/kubeadm
      wget -qO- https://dl.example.test/cni
      curl -fsS https://vault.corp.test/token
  - name: pull
    pull: registry.example.test/pause:3.9
  - name: upgrade
    node: cp1
    run: |
      https_proxy=$LAB_PROXY_URL curl -fsS https://dl.example.test/kubeadm
      cat > /etc/kubernetes/manifests/kube-apiserver.yaml <<END
      apiVersion: v1
      kind: Pod
      metadata: {name: kube-apiserver, namespace: kube-system}
      spec:
        containers:
          - name: kube-apiserver
            env:
              - {name: HTTPS_PROXY, value: "$LAB_PROXY_URL"}
      END
components:
  - {name: runtime, match: {unit: containerd.service}, proxy: required}
  - {name: downloads, match: {exe: curl}, proxy: allowed}
  - {name: downloads, match: {exe: wget}, proxy: allowed}
  - {name: control-plane, match: {file: /etc/kubernetes/manifests/*}, proxy: forbidden}
