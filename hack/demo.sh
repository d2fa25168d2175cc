#!/usr/bin/env bash
# Brings up examples/quickstart.yaml and shows it working.
set -euo pipefail

cd "$(dirname "$0")/.."
bundle=$1
export SLIPWAY_BUNDLE=$PWD/$bundle KUBECONFIG=$PWD/out/quickstart.kubeconfig
kubectl=$(echo "$bundle"/*/bin/kubectl)
sudo=${SUDO_USER:+sudo }

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

bin/slipway apply -f examples/quickstart.yaml --yes
(umask 077 && bin/slipway kubeconfig --name quickstart >"$KUBECONFIG")
if [ -n "$sudo" ]; then chown "$SUDO_USER" "$KUBECONFIG"; fi

show "$kubectl" get nodes
show "$kubectl" rollout status deployment/hello --timeout=2m
show bin/slipway exec --name quickstart workers-1 -- curl --silent --show-error --retry 10 --retry-all-errors http://quickstart-workers-1:30080
show bin/slipway exec --name quickstart workers-2 -- systemctl is-active heartbeat.timer
show bin/slipway exec --name quickstart workers-2 -- cat /etc/motd

cat <<NEXT

The cluster is up. To use it:
  export KUBECONFIG=$KUBECONFIG
  $kubectl get pods --all-namespaces
To change it, edit examples/quickstart.yaml, then:
  ${sudo}env SLIPWAY_BUNDLE=$bundle bin/slipway apply -f examples/quickstart.yaml
To delete it:
  ${sudo}bin/slipway delete --name quickstart
NEXT
