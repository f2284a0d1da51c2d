#!/bin/bash
# Installs the beacon agent on the hosts that are named, over ssh.
set -euo pipefail
cd "$(dirname "$0")"

for host in "$@"; do
  scp -q beacon.service node.sh "$host:/tmp/"
  ssh "$host" "sudo env https_proxy=${https_proxy:-} no_proxy=${no_proxy:-} bash /tmp/node.sh"
done
