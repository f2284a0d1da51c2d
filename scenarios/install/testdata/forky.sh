#!/usr/bin/env bash
# forky.sh COMMAND...
# Runs a command against the Docker of Debian forky, with the containerd image store. The engine lives in a root
# of its own, made on first use, has no way out, and ends with the command. It needs root and mmdebstrap.
#
# DOCKER_HOST is its socket. In the network namespace FORKY_NET it also answers over TLS on 127.0.0.1:2376, with
# the certificates in FORKY_DIR/tls, and a registry on 127.0.0.1:5000 admits the user "me" with the password "secret".
#
#   FORKY_DIR=DIR   keeps the engine's images and logs there, and not beside the root; the path must be short
#   FORKY_SEED=1    first copies proxygate's images from the current engine, which is quicker than building them
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
cache=${XDG_CACHE_HOME:-$HOME/.cache}/proxygate/forky
root=$cache/root
export FORKY_DIR=${FORKY_DIR:-$cache/engine}

build_root() {
	[[ ! -e $root ]] || return 0
	echo "forky: making the engine's root in $root (first use only)" >&2
	rm -rf --one-file-system "$root.new"
	apt-config dump --no-empty Acquire::http Acquire::https Acquire::Check-Date Acquire::Check-Valid-Until >"$cache/apt.conf"
	mmdebstrap --quiet --variant=essential --dpkgopt=force-unsafe-io --aptopt="$cache/apt.conf" \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
		--include=docker.io,docker-registry,apache2-utils,apparmor,mount forky "$root.new"
	mv "$root.new" "$root"
}

make_certificates() (
	mkdir -p "$FORKY_DIR/tls"
	cd "$FORKY_DIR/tls"
	new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
	"${new[@]}" -subj /CN=authority -keyout ca.key -out ca.pem
	"${new[@]}" -subj /CN=engine -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem
	"${new[@]}" -subj /CN=client -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem
)

# serve is the first process of the engine's namespaces.
serve() {
	ip link set lo up
	mount --bind "$root" "$root"
	mount -t proc proc "$root/proc"
	mount --rbind /sys "$root/sys"
	mount --rbind /dev "$root/dev"
	mount -t tmpfs none "$root/run"
	mount --bind "$FORKY_DIR" "$root/mnt"
	# In a mere chroot, runc could not change a container's root.
	cd "$root"
	pivot_root . media
	cd /
	hash -r
	umount --lazy /media
	htpasswd -Bbc /run/htpasswd me secret
	cat >/run/registry.yml <<-END
		version: 0.1
		storage: {filesystem: {rootdirectory: /mnt/registry}}
		auth: {htpasswd: {realm: forky, path: /run/htpasswd}}
		http: {addr: "127.0.0.1:5000"}
	END
	env -i OTEL_TRACES_EXPORTER=none /usr/bin/docker-registry serve /run/registry.yml >/mnt/registry.log 2>&1 &
	# Nothing answers DNS on the bridge, so a lookup in a container fails at once.
	env -i PATH=/usr/sbin:/usr/bin dockerd --feature containerd-snapshotter=true --data-root=/mnt/data --group=root \
		--host=unix:///mnt/docker.sock --host=tcp://127.0.0.1:2376 \
		--tlsverify --tlscacert=/mnt/tls/ca.pem --tlscert=/mnt/tls/server.pem --tlskey=/mnt/tls/server.key \
		--bip=192.0.2.1/24 --dns=192.0.2.1 --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false &
	# The command's end closes our standard input.
	cat >/dev/null
	kill $!
	wait $!
}

seed() {
	local missing
	missing=$(comm -23 <(images "$1") <(images "$DOCKER_HOST"))
	[[ -z $missing ]] || xargs docker --host "$1" save <<<"$missing" | docker load >&2
}

images() { docker --host "$1" images --format '{{.Repository}}:{{.Tag}}' 'localhost/proxygate/*' | sort; }

if (($$ == 1)); then
	serve
	exit
fi
mkdir -p "$cache" "$FORKY_DIR"
exec 8>"$FORKY_DIR/lock"
flock --nonblock 8 || { echo "forky: another command is using the engine in $FORKY_DIR" >&2; exit 1; }
build_root
make_certificates 2>"$FORKY_DIR/tls.log"
previous=${DOCKER_HOST:-unix:///var/run/docker.sock}
[[ -n ${DOCKER_HOST:-} || -S /var/run/docker.sock ]] || previous=unix:///run/proxygate/docker.sock

exec 9> >(exec setsid unshare --net --mount --pid --kill-child "$0" >"$FORKY_DIR/docker.log" 2>&1)
engine=$!
trap 'exec 9>&-; wait $engine || true' EXIT
export DOCKER_HOST=unix://$FORKY_DIR/docker.sock FORKY_NET=/proc/$engine/ns/net
until docker version >/dev/null 2>&1; do
	kill -0 $engine 2>/dev/null || { tail -n 20 "$FORKY_DIR/docker.log" >&2; exit 1; }
	sleep 0.2
done
docker info --format 'forky: Docker {{.ServerVersion}}, storage {{.Driver}} {{.DriverStatus}}' >&2
[[ -z ${FORKY_SEED:-} ]] || seed "$previous"
"$@" 8>&- 9>&-
