#!/usr/bin/env bash
# ssh.sh DIR COMMAND...
# Runs a command that reaches the engine at DOCKER_HOST=unix://SOCKET through an sshd with stock limits.
# The keys are in DIR. Nobody else can reach the port, and the sshd ends with the command.
set -euo pipefail
if (($$ != 1)); then
	exec unshare --net --pid --mount-proc --kill-child "$0" "$@"
fi
dir=$1
shift
ip link set lo up
for key in host user; do ssh-keygen -q -t ed25519 -N '' -f "$dir/$key"; done
echo "[127.0.0.1]:2222 $(cat "$dir/host.pub")" >"$dir/known_hosts"
# ssh finds its configuration through the password file, not through HOME.
cat >"$dir/ssh" <<END
#!/bin/sh
exec $(command -v ssh) -F /dev/null -o IdentitiesOnly=yes -i $dir/user -o UserKnownHostsFile=$dir/known_hosts "\$@"
END
chmod +x "$dir/ssh"
mkdir -p /run/sshd
/usr/sbin/sshd -f /dev/null -E "$dir/sshd.log" -h "$dir/host" -o ListenAddress=127.0.0.1:2222 -o PidFile=none \
	-o AuthorizedKeysFile="$dir/user.pub" -o StrictModes=no -o PasswordAuthentication=no
until [[ $(ss -Hltn) ]]; do sleep 0.1; done
PATH=$dir:$PATH DOCKER_HOST=ssh://root@127.0.0.1:2222${DOCKER_HOST#unix://} "$@"
