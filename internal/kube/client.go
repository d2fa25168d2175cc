// Package kube is what the CLI and the agent do through the Kubernetes API.
package kube

import (
	"net/http"
	"sync"

	"k8s.io/client-go/dynamic"
	certificatesclient "k8s.io/client-go/kubernetes/typed/certificates/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// FieldManager is the name under which Slipway owns fields.
const FieldManager = "slipway"

// Client is a connection to a cluster's API.
type Client struct {
	Config       *rest.Config
	Core         coreclient.CoreV1Interface
	Certificates certificatesclient.CertificatesV1Interface
	Coordination coordinationclient.CoordinationV1Interface
	Dynamic      dynamic.Interface
	// HidesSecrets is set for a reader, who gets digests in place of their values.
	HidesSecrets bool

	evicting sync.Mutex
}

// New returns a client that leaves rate limits to the server.
func New(config *rest.Config) (*Client, error) {
	config = withDefaults(config)
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	return over(transport, config)
}

func withDefaults(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.QPS, config.UserAgent, config.WarningHandler = -1, FieldManager, rest.NoWarnings{}
	return config
}

func over(transport *http.Client, config *rest.Config) (_ *Client, err error) {
	client := &Client{Config: config}
	if client.Core, err = coreclient.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	if client.Certificates, err = certificatesclient.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	if client.Coordination, err = coordinationclient.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	client.Dynamic, err = dynamic.NewForConfigAndClient(config, transport)
	return client, err
}
