#!/bin/sh
# Like kubeadm, this copies its own proxy variables into a manifest.
mkdir -p /etc/kubernetes/manifests
cd /etc/kubernetes/manifests
printf 'apiVersion: v1\nkind: Pod\nmetadata: {name: api, namespace: kube-system}\nspec:\n  containers:\n  - name: api\n    env:\n' >api.yaml
env | sed -n 's/^\(http_proxy\)=\(.*\)/    - {name: \1, value: "\2"}/p' >>api.yaml
