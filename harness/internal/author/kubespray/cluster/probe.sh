# The pod borrows the node's curl, and the one image that every node has.
pause=$(sed -nE 's/^ *sandbox(_image)? *= *"(.*)"/\2/p' /etc/containerd/config.toml)
kubectl create namespace proxygate
kubectl --namespace proxygate create serviceaccount probe
kubectl --namespace proxygate create --filename=- <<YAML
apiVersion: v1
kind: Pod
metadata: {name: probe}
spec:
  serviceAccountName: probe
  restartPolicy: Never
  containers:
    - name: curl
      image: $pause
      command: [/usr/bin/sh, -ec, '$requests']
      volumeMounts:
$(for dir in /usr /lib /lib64; do [ ! -e $dir ] || echo "        - {name: ${dir#/}, mountPath: $dir, readOnly: true}"; done)
  volumes:
$(for dir in /usr /lib /lib64; do [ ! -e $dir ] || echo "    - {name: ${dir#/}, hostPath: {path: $dir}}"; done)
YAML
until phase=$(kubectl --namespace proxygate get pod probe --output='jsonpath={.status.phase}') &&
  [[ $phase = Succeeded || $phase = Failed ]] || ((SECONDS > 300)); do
  sleep 1
done
if [ "$phase" != Succeeded ]; then
  kubectl --namespace proxygate get events
  kubectl --namespace proxygate logs probe
  exit 1
fi
kubectl --namespace proxygate delete pod probe
