// Package kube is what the CLI and the agent do through the Kubernetes API.
package kube

import (
	"os"
	"sync"

	"k8s.io/client-go/dynamic"
	certificatesclient "k8s.io/client-go/kubernetes/typed/certificates/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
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
}

// New returns a client that leaves rate limits to the server.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.UserAgent, config.WarningHandler = -1, FieldManager, rest.NoWarnings{}
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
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

// ForNode returns the client of the node that this runs on, with kubelet's
// credential, so with no more rights than that has.
var ForNode = sync.OnceValues(func() (*Client, error) {
	if _, err := os.Lstat(paths.KubeletCredential); err == nil {
		return onNode(paths.KubeletCredential, paths.KubeletCredential)
	}
	config, err := clientcmd.BuildConfigFromFlags("", paths.HostedKubeconfig)
	if err != nil {
		return nil, err
	}
	return New(config)
})

// ForControlPlane returns the administrator's client of a control-plane node.
func ForControlPlane() (*Client, error) {
	return onNode(paths.PKIDir+"/clients/admin.crt", paths.PKIDir+"/clients/admin.key")
}

func onNode(certFile, keyFile string) (*Client, error) {
	return New(&rest.Config{Host: "https://" + protocol.APIAddress,
		TLSClientConfig: rest.TLSClientConfig{CAFile: paths.PKIDir + "/ca.crt", CertFile: certFile, KeyFile: keyFile}})
}
