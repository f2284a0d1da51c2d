# Kubespray's "cni" leaves the pods' network to the site: a range for each node, routed.
mkdir -p /etc/cni/net.d
for address in "${!pod_ranges[@]}"; do
  if [ "$address" = "$LAB_ADDRESS" ]; then
    cat >/etc/cni/net.d/10-lab.conflist <<JSON
{"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "ptp", "ipMasq": true,
  "ipam": {"type": "host-local", "subnet": "${pod_ranges[$address]}", "routes": [{"dst": "0.0.0.0/0"}]}}]}
JSON
  else
    ip route replace "${pod_ranges[$address]}" via "$address"
  fi
done
