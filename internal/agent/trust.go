package agent

import (
	"crypto/ed25519"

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

const reportKeyPath = paths.DataDir + "/report-key.json"

func readReportKey() (key protocol.SigningKey) {
	_, _ = readJSON(reportKeyPath, &key) // ensureReportKey replaces a damaged one.
	return key
}

// ensureReportKey returns the key that signs the node's reports. The CLI learns its public half on the machine.
func ensureReportKey() (protocol.SigningKey, error) {
	if key := readReportKey(); key != nil {
		return key, nil
	}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	return protocol.SigningKey(key), writeJSON(reportKeyPath, key)
}
