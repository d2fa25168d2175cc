//go:build e2e

package e2e

import "testing"

// The add-on stands for a network plugin's: a DaemonSet that writes the node's CNI config.
const ownPodNetwork = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: network, namespace: kube-system}
spec:
  selector: {matchLabels: {app: network}}
  template:
    metadata: {labels: {app: network}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      volumes: [{name: config, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}]
      containers:
        - name: network
          image: busybox:stable
          command: [sh, -c, 'echo "$CONFIG" >/config/ours.conflist || exit; trap exit TERM; sleep 99999 & wait']
          volumeMounts: [{name: config, mountPath: /config}]
          env:
            - name: CONFIG
              value: '{"cniVersion": "1.0.0", "name": "ours", "plugins": [{"type": "ptp",
                "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}'
`

func TestChecksOnAnotherPodNetwork(t *testing.T) {
	c := newCluster(t, "plugin", 18)
	c.extend(t, "  kubernetes: {cni: none}\n  addons: [{name: network, manifests: [network.yaml]}]\n  node: {kubelet: {maxPods: 50}}\n")
	c.write(t, "network.yaml", ownPodNetwork)
	c.apply(t)
	contains(t, c.slipway(t, "check"), "The cluster is healthy.")
	equal(t, "what the check left", c.kubectl(t, "get", "namespaces,pods,services", "-A", "-l", "slipway/check", "-o", "name"), "")

	reverts(t, c, c.edit(t, "maxPods: 50", "clusterDNS: [10.96.0.53]"), "check dns failed", "10.96.0.53")

	// This is what kube-proxy leaves if it sees the API server stop. A container's rules outlive its reboot.
	c.on(t, "control-plane-1", `nft flush chain ip kube-proxy "$(nft list table ip kube-proxy | grep -om1 'endpoint-[^ ]*default/kubernetes/[^ ]*')"`)
	// A lone node has nowhere to move CoreDNS to, and its budget must not hold the drain up.
	c.slipway(t, "node", "reboot", "control-plane-1", "--yes")
	contains(t, c.slipway(t, "status"), "DNS", "network")
}
