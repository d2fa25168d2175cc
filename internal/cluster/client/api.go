package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"slipway/internal/cluster/agentclient"
	"slipway/internal/config/iam"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
	"slipway/internal/sys/retry"
)

// AdminGroup passes every authorizer, so a certificate with it always gets in.
const AdminGroup = "system:masters"

// API returns the CLI's client. It connects at the first request.
func (c *Client) API(ctx context.Context) (*kube.Client, error) {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if c.api != nil {
		return c.api, nil
	}
	var err error
	c.api, err = c.connect(ctx)
	return c.api, err
}

// Reconnect has the next request use the keys that are stored now.
func (c *Client) Reconnect() {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	c.api = nil
}

func (c *Client) connect(ctx context.Context) (_ *kube.Client, err error) {
	var credential protocol.Credential
	if c.Hosted {
		credential.CA, err = c.CA()
	} else if credential, err = c.credential(); err != nil {
		return c.connectWithoutKeys(ctx, err)
	}
	if err != nil {
		return nil, err
	}
	return c.connectWith(credential)
}

func (c *Client) connectWith(credential protocol.Credential) (*kube.Client, error) {
	config := &rest.Config{
		Host:            "https://" + protocol.APIAddress,
		Proxy:           func(*http.Request) (*url.URL, error) { return nil, nil },
		TLSClientConfig: rest.TLSClientConfig{CAData: credential.CA, CertData: credential.Cert, KeyData: credential.Key},
	}
	c.Backend.RouteAPI(config)
	return kube.New(config)
}

// Objects returns the API's client for objects of any kind.
func (c *Client) Objects(ctx context.Context) (*kube.Objects, error) {
	api, err := c.API(ctx)
	return &kube.Objects{Client: api}, err
}

// CA returns the certificate of the CA behind the API. It needs no private key, once an apply has recorded it.
func (c *Client) CA() ([]byte, error) {
	if c.Hosted {
		return c.Backend.Hosted.CA()
	}
	if ca := c.Record().CA; ca != nil {
		return ca, nil
	}
	keys, err := c.Keys()
	return keys[pki.ClusterCA+".crt"], err
}

// credential is never stored. It passes every authorizer, as the change may be what mends one.
func (c *Client) credential() (credential protocol.Credential, err error) {
	keys, err := c.Keys()
	if err != nil {
		return credential, err
	}
	credential.CA = keys[pki.ClusterCA+".crt"]
	credential.Cert, credential.Key, err = keys.Credential("slipway:"+Holder(), []string{AdminGroup}, 7*24*time.Hour)
	return credential, err
}

// connectWithoutKeys asks a control-plane node: for a certificate if the login is root's, and else to read on the CLI's behalf.
func (c *Client) connectWithoutKeys(ctx context.Context, cause error) (*kube.Client, error) {
	machines, _ := c.Machines(ctx)
	for _, machine := range machines {
		if machine.Pool != revision.ControlPlanePool {
			continue
		}
		if !c.onlyReads() {
			var issued protocol.Credential
			err := c.AskAgent(ctx, machine, func(agent agentclient.Agent) (err error) {
				issued, err = agent.Credential(ctx)
				return err
			})
			if err == nil {
				return c.connectWith(issued)
			}
		} else if _, err := c.Agent(machine).Observe(ctx); err == nil {
			return kube.ForReader(c.Agent(machine).ReadAPI)
		}
	}
	return nil, cause
}

// AwaitAPI returns the client once the API is ready.
func (c *Client) AwaitAPI(ctx context.Context, limit time.Duration) (*kube.Client, error) {
	api, err := c.API(ctx)
	if err != nil {
		return nil, err
	}
	return api, retry.For(ctx, limit, 100*time.Millisecond, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if err := api.Core.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
			return fmt.Errorf("the API is not ready: %w", err)
		}
		return nil
	})
}

// WithAPI repeats work that is safe to repeat, through a restart of the API.
func (c *Client) WithAPI(ctx context.Context, work func(context.Context, *kube.Client) error) error {
	api, err := c.API(ctx)
	if err != nil {
		return err
	}
	return retry.For(ctx, 2*time.Minute, 250*time.Millisecond, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
		defer cancel()
		err := work(ctx, api)
		if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
			return retry.Final(err)
		}
		return err
	})
}

// AWSAuth reads that ConfigMap. If there is none, it returns an empty one with no UID.
func (c *Client) AWSAuth(ctx context.Context) (*core.ConfigMap, error) {
	api, err := c.API(ctx)
	if err != nil {
		return nil, err
	}
	configMap, err := api.Core.ConfigMaps(meta.NamespaceSystem).Get(ctx, iam.AWSAuthName, meta.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &core.ConfigMap{ObjectMeta: meta.ObjectMeta{Name: iam.AWSAuthName}}, nil
	}
	return configMap, err
}
