#!/usr/bin/env bash
# podman.sh DIR COMMAND...
# Runs a command against a rootful Podman that lives wholly in DIR, has no way out, and ends with the command.
set -euo pipefail
if (($$ != 1)); then
	exec unshare --net --pid --mount-proc --kill-child "$0" "$@"
fi
dir=$1
shift
mount -t tmpfs none /dev/shm
mount -t tmpfs none /run
# Podman would raise these limits, which root may not do in every sandbox.
cat >"$dir/containers.conf" <<CONF
[containers]
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=4096:4096"]
CONF
# crun refuses a host that mixes cgroup v1 and v2.
[[ -e /sys/fs/cgroup/cgroup.controllers ]] || printf '[engine]\nruntime = "runc"\n' >>"$dir/containers.conf"
# Podman passes its own proxy variables on to containers.
CONTAINERS_CONF=$dir/containers.conf http_proxy=http://host-only.invalid:1 HTTPS_PROXY=http://host-only.invalid:1 no_proxy=host-only.invalid \
	podman --root "$dir/root" --runroot "$dir/run" --tmpdir "$dir/tmp" --network-config-dir "$dir/net" --storage-driver overlay \
	--cgroup-manager cgroupfs --events-backend file system service --time 0 "unix://$dir/api.sock" &
until [[ -S $dir/api.sock ]]; do
	kill -0 $!
	sleep 0.1
done
DOCKER_HOST=unix://$dir/api.sock "$@"
