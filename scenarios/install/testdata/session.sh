#!/usr/bin/env bash
# What a user does with ./proxygate and the one scenario in this folder. Lines that start with @ are for the spec.
set -u
scenario=$(echo ./*.yaml)
name=$(basename "$scenario" .yaml)
tell() { printf '\n@%s %s\n' "$1" "$(tr -d '\r' | tr '\n' ' ')"; }
on_node() { ./proxygate shell --lab "$name" n1 -- "$@"; }
containers() { docker ps --all --quiet --filter "label=proxygate.scenario=$name"; }

docker network ls --quiet | sort | tell networks-before
./proxygate doctor
tell doctor <<<$?

./proxygate run --keep "$scenario"
tell run <<<$?
tell report <"proxygate-out/$name/report.json"
tell flows <"proxygate-out/$name/flows.jsonl"
# By what is mounted, as an engine may have dropped a volume's labels.
volumes=$(containers | xargs docker inspect --format '{{range .Mounts}}{{if .Name}}{{println .Name}}{{end}}{{end}}' | sort -u | grep .)
belongings() { containers && docker volume ls --quiet | grep -xF "$volumes"; }
belongings | tell during

echo typed | on_node bash -c 'cat; exit 7' | tell shell-output
tell shell-status <<<"${PIPESTATUS[1]}"
script --quiet --return --command "./proxygate shell --lab $name n1 -- tty" /dev/null </dev/null | tell terminal
on_node stat --file-system --format=%T /sys/fs/cgroup </dev/null | tell cgroups
on_node systemctl is-system-running </dev/null | tell systemd
on_node bash -c 'cat /proc/[0-9]*/environ /etc/environment 2>/dev/null | tr "\0" "\n" | grep -c host-only' </dev/null | tell host-variables
# On cgroup v2, a shell in the wrong place would keep systemd from handing controllers down.
on_node systemd-run --quiet --wait --pipe --unit=limited --property=CPUQuota=50% \
	cat /sys/fs/cgroup/system.slice/limited.service/cpu.max </dev/null 2>&1 | tell quota

sed -i "s/\['localhost', 'n1'\]/localhost,127.0.0.1,n1,\$LAB_ADDRESS/" "$scenario"
./proxygate rerun --lab "$name" drop-in bypass
tell rerun <<<$?

./proxygate down "$name"
belongings | tell after
docker network ls --quiet | sort | tell networks-after
