# Kubespray must find a node with no runtime. Debian's containerd is put aside,
# to be started by the stand-in that Kubespray downloads.
mkdir -p /opt/stand-ins/compiled /etc/kubernetes/manifests /etc/kubernetes/ssl /root/.kube
cp /usr/bin/containerd /usr/bin/ctr /opt/stand-ins/
systemctl disable --now --quiet containerd
dpkg --purge containerd runc >/dev/null
systemctl daemon-reload
echo 'import compiled' >/usr/lib/python3/dist-packages/compiled.pth
# In 2020 a node without this was given Python 2.
ln -sf python3 /usr/bin/python
cat >/opt/stand-ins/containerd.toml <<'TOML'
version = 2
[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "native"
TOML
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=stand-in \
  -keyout /opt/stand-ins/tls.key -out /opt/stand-ins/tls.crt 2>/dev/null
printf 'Package: *\nPin: origin "%s"\nPin-Priority: 50\n' "$mirror_host" >/etc/apt/preferences.d/stand-ins
. /etc/os-release
echo "deb $mirror $VERSION_CODENAME main" >/etc/apt/sources.list
