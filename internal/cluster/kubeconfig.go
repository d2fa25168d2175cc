package cluster

import (
	"errors"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"slipway/internal/pki"
)

// Kubeconfig returns a config for the cluster's endpoint and the given user. It needs none of the cluster's private keys.
func (c *Cluster) Kubeconfig(context string, user *api.AuthInfo) (*api.Config, error) {
	if record := c.client.Record(); !record.Founded && !record.IsRestoring() {
		return nil, errors.New("the cluster's first apply has not finished; run slipway apply")
	}
	ca, err := c.client.CA()
	if err != nil {
		return nil, err
	}
	return pki.Kubeconfig(context, &api.Cluster{Server: "https://" + c.client.Backend.Machines.Endpoint(), CertificateAuthorityData: ca}, user), nil
}

// Certify returns a user who signs in with a new certificate.
func (c *Cluster) Certify(name string, groups []string, lifetime time.Duration) (*api.AuthInfo, error) {
	keys, err := c.client.StoredKeys()
	if err == nil {
		keys, err = keys.Newest(c.client.Record().Keyring)
	}
	if err != nil {
		return nil, err
	}
	user := &api.AuthInfo{}
	user.ClientCertificateData, user.ClientKeyData, err = keys.Credential(name, groups, lifetime)
	return user, err
}
