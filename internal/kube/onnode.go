package kube

import (
	"net/http"
	"os"
	"reflect"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
)

// ForNode returns the client of the node that this runs on, with kubelet's
// credential, so with no more rights than that has.
var ForNode = sync.OnceValues(func() (*Client, error) {
	if _, err := os.Lstat(paths.KubeletCredential); err == nil {
		return onNode(protocol.APIAddress, paths.KubeletCredential, paths.KubeletCredential)
	}
	config, err := clientcmd.BuildConfigFromFlags("", paths.HostedKubeconfig)
	if err != nil {
		return nil, err
	}
	return New(config)
})

const adminStem = paths.PKIDir + "/clients/admin"

// ForControlPlane returns the administrator's client of a control-plane node.
func ForControlPlane() (*Client, error) {
	return onNode(protocol.APIAddress, adminStem+".crt", adminStem+".key")
}

// ForOwnAPIServer is ForControlPlane, but never falls back on another member.
func ForOwnAPIServer() (*Client, error) {
	return onNode("127.0.0.1:"+protocol.APIServerPort, adminStem+".crt", adminStem+".key")
}

func onNode(address, certFile, keyFile string) (*Client, error) {
	config := withDefaults(&rest.Config{Host: "https://" + address,
		TLSClientConfig: rest.TLSClientConfig{CAFile: paths.PKIDir + "/ca.crt", CertFile: certFile, KeyFile: keyFile}})
	transport := &reloading{config: config}
	if _, err := transport.current(); err != nil {
		return nil, err
	}
	return over(&http.Client{Transport: transport}, config)
}

// reloading gives each request the certificates that are on disk now. client-go would notice a rotation only minutes later.
type reloading struct {
	config *rest.Config

	mu        sync.Mutex
	loaded    rest.TLSClientConfig
	transport http.RoundTripper
}

func (r *reloading) current() (http.RoundTripper, error) {
	config := rest.CopyConfig(r.config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	config.CAFile, config.CertFile, config.KeyFile = "", "", ""
	r.mu.Lock()
	defer r.mu.Unlock()
	if !reflect.DeepEqual(config.TLSClientConfig, r.loaded) {
		transport, err := rest.TransportFor(config)
		if err != nil {
			return nil, err
		}
		r.loaded, r.transport = config.TLSClientConfig, transport
	}
	return r.transport, nil
}

func (r *reloading) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := r.current()
	if err != nil {
		return nil, err
	}
	return transport.RoundTrip(request)
}
