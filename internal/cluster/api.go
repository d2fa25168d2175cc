package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/transport"

	"slipway/internal/aws/ststoken"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
	"slipway/internal/sys/retry"
)

// AdminGroup passes every authorizer, so a certificate with it always gets in.
const AdminGroup = "system:masters"

// api returns the CLI's client. It connects at the first request.
func (c *Cluster) api(ctx context.Context) (*kube.Client, error) {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if c.client != nil {
		return c.client, nil
	}
	config := &rest.Config{
		Host:  "https://" + protocol.APIAddress,
		Dial:  func(ctx context.Context, _, _ string) (net.Conn, error) { return c.provider.DialAPI(ctx) },
		Proxy: func(*http.Request) (*url.URL, error) { return nil, nil },
	}
	var credential protocol.Credential
	var err error
	if c.IsHosted() {
		config.Host = "https://" + c.provider.Endpoint()
		config.Wrap(transport.TokenSourceWrapTransport(ststoken.Tokens(context.WithoutCancel(ctx), c.Name(), c.depot.Region)))
		credential.CA, err = c.authority()
	} else {
		credential, err = c.credential(ctx)
	}
	if err != nil {
		return nil, err
	}
	config.CAData, config.CertData, config.KeyData = credential.CA, credential.Cert, credential.Key
	c.client, err = kube.New(config)
	return c.client, err
}

// authority returns the certificate of the CA behind the API.
func (c *Cluster) authority() ([]byte, error) {
	if c.IsHosted() {
		site, err := c.cloud.Site()
		return site.CA, err
	}
	keys, err := c.store.Keys()
	return keys[pki.ClusterCA+".crt"], err
}

// credential asks a control-plane node if the keys cannot be read, so that
// those who may only plan need no copy of them.
func (c *Cluster) credential(ctx context.Context) (credential protocol.Credential, err error) {
	keys, err := c.store.Keys()
	if err == nil {
		credential.CA = keys[pki.ClusterCA+".crt"]
		credential.Cert, credential.Key, err = keys.Credential("slipway", []string{AdminGroup}, 7*24*time.Hour)
		return credential, err
	}
	machines, _ := c.provider.List(ctx)
	for _, machine := range machines {
		if machine.Pool == revision.ControlPlanePool && c.ask(ctx, machine, nil, &credential, "credential") == nil {
			return credential, nil
		}
	}
	return credential, err
}

// awaitAPI returns the client once the API is ready.
func (c *Cluster) awaitAPI(ctx context.Context, limit time.Duration) (*kube.Client, error) {
	client, err := c.api(ctx)
	if err != nil {
		return nil, err
	}
	return client, retry.For(ctx, limit, 100*time.Millisecond, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if err := client.Core.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
			return fmt.Errorf("the API is not ready: %w", err)
		}
		return nil
	})
}

// Kubeconfig returns a config for the cluster's endpoint and the given user.
func (c *Cluster) Kubeconfig(context string, user func(pki.Keys) (*api.AuthInfo, error)) (*api.Config, error) {
	if !c.record.Founded {
		return nil, errors.New("the cluster's first apply has not finished; run slipway apply")
	}
	keys, err := c.store.Keys()
	if err != nil {
		return nil, err
	}
	ca, err := c.authority()
	if err != nil {
		return nil, err
	}
	auth, err := user(keys)
	return pki.Kubeconfig(context, &api.Cluster{Server: "https://" + c.provider.Endpoint(), CertificateAuthorityData: ca}, auth), err
}

// withAPI repeats work that is safe to repeat, through a restart of the API.
func (c *Cluster) withAPI(ctx context.Context, work func(context.Context, *kube.Client) error) error {
	client, err := c.api(ctx)
	if err != nil {
		return err
	}
	return retry.For(ctx, 2*time.Minute, 250*time.Millisecond, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
		defer cancel()
		err := work(ctx, client)
		if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
			return retry.Final(err)
		}
		return err
	})
}
