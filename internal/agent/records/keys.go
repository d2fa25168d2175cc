package records

import (
	"crypto/ed25519"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/pki"
)

// PKI returns the directory of the cluster's keys and certificates.
func (r Root) PKI() pki.Dir { return pki.Dir(r.Path(paths.PKIDir)) }

// KubeletPKI returns the directory of kubelet's own certificates.
func (r Root) KubeletPKI() pki.Dir { return pki.Dir(r.Path(paths.KubeletPKIDir)) }

// PrivateKeys holds the keys that Revisions name. They come from the CLI on the machine, never through the API.
func (r Root) PrivateKeys() File[pki.Keys] {
	return File[pki.Keys](r.Path(paths.DataDir + "/keys.json"))
}

// OrderKey verifies what reaches the node through the API. A node without it takes orders only on the machine.
func (r Root) OrderKey() File[protocol.PublicKey] {
	return File[protocol.PublicKey](r.Path(paths.DataDir + "/order-key.json"))
}

// ReportKey signs the node's reports. The CLI learns its public half on the machine.
func (r Root) ReportKey() File[protocol.SigningKey] {
	return File[protocol.SigningKey](r.Path(paths.DataDir + "/report-key.json"))
}

// EnsureReportKey makes a new key if the node has none, or a damaged one.
func (r Root) EnsureReportKey() (protocol.SigningKey, error) {
	if key := r.ReportKey().Value(); key != nil {
		return key, nil
	}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	return protocol.SigningKey(key), r.ReportKey().Write(protocol.SigningKey(key))
}
