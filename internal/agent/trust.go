package agent

import (
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
)

const orderKeyPath = paths.DataDir + "/order-key.json"

// Trust sets the key by which the node verifies what reaches it through the Kubernetes API.
func Trust(key protocol.PublicKey) error { return writeJSON(orderKeyPath, key) }

// orderKey is nil if the node has none. It then takes orders only on the machine.
func orderKey() (key protocol.PublicKey) {
	_, _ = readJSON(orderKeyPath, &key)
	return key
}
