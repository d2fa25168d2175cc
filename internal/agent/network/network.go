// Package network keeps a node's part of the pod network: the CNI config, a
// route to each other node's pods, and masquerading for traffic that leaves.
package network

import (
	"encoding/json"
	"os"
	"path/filepath"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/atomicfile"
)

const (
	// vxlanOverhead is always left free, as a later node may need the tunnel.
	vxlanOverhead = 50
)

// View is all that a node's network follows from.
type View struct {
	Ranges revision.Network
	Self   protocol.Peer
	Others []protocol.Peer
	// Admit says why the node may not start its first pod yet. It is asked only while the node has no CNIConfig.
	Admit func() error
}

// writeCNIConfig uses ptp, which routes between pods, so no bridge module or
// host-wide netfilter setting is needed.
func writeCNIConfig(podCIDR string, mtu int) error {
	type fields = map[string]any
	config, err := json.MarshalIndent(fields{"cniVersion": "1.0.0", "name": "slipway", "plugins": []fields{
		{"type": "ptp", "mtu": mtu - vxlanOverhead, "ipam": fields{"type": "host-local", "dataDir": "/run/cni-ipam",
			"ranges": [][]fields{{{"subnet": podCIDR}}}, "routes": []fields{{"dst": "0.0.0.0/0"}}}},
		{"type": "portmap", "capabilities": fields{"portMappings": true}},
	}}, "", "  ")
	if err != nil {
		return err
	}
	if old, _ := os.ReadFile(paths.CNIConfig); string(old) == string(config) {
		return nil // containerd watches the file, so it is not touched in vain.
	}
	if err := os.MkdirAll(filepath.Dir(paths.CNIConfig), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(paths.CNIConfig, config, 0o600)
}
