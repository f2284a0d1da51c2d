#!/usr/bin/env bash
# remote.sh COMMAND...
# Runs a command as if on another machine than the engine at DOCKER_HOST=unix://SOCKET: it reaches that over TCP,
# sees none of its files, and has this folder at a path that the engine lacks. Nobody else can reach the port.
set -euo pipefail
if (($$ != 1)); then
	exec unshare --net --pid --mount-proc --kill-child "$0" "$@"
fi
ip link set lo up
# Without -t, the end of one direction ends the other half a second later.
socat -t 3600 TCP-LISTEN:2375,bind=127.0.0.1,fork,backlog=128 "UNIX-CONNECT:${DOCKER_HOST#unix://}" &
until [[ $(ss -Hltn) ]]; do
	kill -0 $!
	sleep 0.1
done
DOCKER_HOST=tcp://127.0.0.1:2375 unshare --mount bash -ec '
	mount --bind . /mnt
	cd /mnt
	for dir in /run /tmp /var/lib; do mount -t tmpfs none $dir; done
	exec "$@"' - "$@"
