// Package kube is what the CLI and the agent do through the Kubernetes API.
package kube

import (
	"net/http"
	"sync"

	certificates "k8s.io/api/certificates/v1"
	coordination "k8s.io/api/coordination/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// FieldManager is the name under which Slipway owns fields.
const FieldManager = "slipway"

// Client is a connection to a cluster's API.
type Client struct {
	Config  *rest.Config
	Core    Core
	Dynamic dynamic.Interface
	// HidesSecrets is set for a reader, who gets digests in place of their values.
	HidesSecrets bool

	certificates, coordination rest.Interface
	evicting                   sync.Mutex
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
	if client.Core.group, err = connectGroup(transport, config, core.SchemeGroupVersion); err != nil {
		return nil, err
	}
	if client.certificates, err = connectGroup(transport, config, certificates.SchemeGroupVersion); err != nil {
		return nil, err
	}
	if client.coordination, err = connectGroup(transport, config, coordination.SchemeGroupVersion); err != nil {
		return nil, err
	}
	client.Dynamic, err = dynamic.NewForConfigAndClient(config, transport)
	return client, err
}
