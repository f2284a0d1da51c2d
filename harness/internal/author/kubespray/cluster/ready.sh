# Prints what is not yet as it should be.
pending() {
  kubectl get nodes --no-headers 2>&1 | awk -v want="$nodes" -v version="$version" '
    $2 != "Ready" || $5 != version { print "node: " $0 }
    END { if (NR != want) print NR " nodes, not " want }'
  kubectl get pods --all-namespaces --no-headers 2>&1 | awk '
    { split($3, ready, "/") }
    $4 != "Completed" && ($4 != "Running" || ready[1] != ready[2]) { print "pod: " $0 }'
  kubectl get deployments,daemonsets --all-namespaces --output=go-template='{{range .items}}{{.kind}} {{.metadata.name}} {{or .spec.replicas .status.desiredNumberScheduled 0}} {{or .status.readyReplicas .status.numberReady 0}}{{"\n"}}{{end}}' 2>&1 |
    awk '$3 != $4 { print "wanted and ready: " $0 }'
  kubectl get --raw /version 2>&1 | grep -qF "\"$version\"" || echo "the API server is not $version"
}
until problems=$(pending) && [ -z "$problems" ]; do
  if ((SECONDS > 600)); then
    echo "$problems"
    exit 1
  fi
  sleep 3
done
kubectl get nodes,pods --all-namespaces --output=wide
