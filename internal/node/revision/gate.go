package revision

import (
	"slipway/internal/node/paths"
	"slipway/internal/node/systemd"
)

// Gate is the drop-in that holds kubelet until the agent has prepared the node.
func Gate() File {
	return File{Path: paths.SystemUnitDir + "/" + systemd.KubeletUnit + ".d/90-slipway-gate.conf", Mode: 0o600, Restart: []string{systemd.KubeletUnit},
		Content: systemd.Format(systemd.Section("Service",
			"ExecStartPre", "/bin/sh -c 'until test -e "+paths.KubeletGate+"; do sleep 0.1; done'", "TimeoutStartSec", "infinity"))}
}
