package kube

import (
	"k8s.io/client-go/rest"

	"slipway/internal/node/protocol"
)

// ForOwnAPIServer is ForControlPlane, but never falls back on another member.
func ForOwnAPIServer() (*Client, error) {
	balanced, err := ForControlPlane()
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(balanced.Config)
	config.Host = "https://127.0.0.1:" + protocol.APIServerPort
	return New(config)
}
