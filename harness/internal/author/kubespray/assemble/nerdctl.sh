#!/bin/sh
# Stands in for nerdctl, as far as Kubespray uses it. Like nerdctl, "ctr images pull --local"
# fetches in the client, so the proxy variables of the calling task decide the route.
set -e
ctr="$(dirname "$0")/ctr"
if [ "$1" = -n ]; then
  export CONTAINERD_NAMESPACE="$2"
  shift 2
fi
for last; do :; done
case "$1 $2" in
"completion "*) ;;
"images "*) "$ctr" images list --quiet | sed -E 's,^docker\.io/(library/)?,,' ;;
"pull "*) exec "$ctr" images pull --local --hosts-dir /etc/containerd/certs.d "$last" >/dev/null ;;
"image save") exec "$ctr" images export --local "$4" "$last" ;;
"image load") exec "$ctr" images import --local - ;;
*)
  echo "proxygate's stand-in for nerdctl does not know: $*" >&2
  exit 2
  ;;
esac
