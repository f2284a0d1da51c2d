set -euo pipefail
release=https://releases.example.test/beacon/v2.4.1
cd "$(mktemp -d)"
curl -fsSO "$release/beacon-2.4.1-linux.tar.gz"
curl -fsS "$release/SHA256SUMS" | sha256sum --check --ignore-missing
tar -xzf beacon-2.4.1-linux.tar.gz -C /usr/local/bin beacon
printf 'HTTPS_PROXY=%s\nNO_PROXY=%s\n' "${https_proxy:-}" "${no_proxy:-}" >/etc/default/beacon
cp /tmp/beacon.service /etc/systemd/system/
systemctl enable --now beacon
