#!/bin/sh
# Stands in for pause. Before an upgrade, kubeadm runs "pause -v" as a job and waits for it to succeed.
[ "$1" != -v ] || exit 0
exec catatonit -P
