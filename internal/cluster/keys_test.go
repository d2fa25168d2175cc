package cluster_test

import (
	"context"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"slipway/internal/cluster"
	"slipway/internal/cluster/client"
	sim "slipway/internal/cluster/clustertest"
)

func TestAKubeconfigForIAMNeedsNoPrivateKey(t *testing.T) {
	sim.Simulate(t, sim.Spec{Provider: "aws"}, func(s *sim.Sim) {
		result := s.With(sim.Command{NoKeys: true}, func(ctx context.Context, options client.Options) error {
			c, err := cluster.Open(ctx, options, nil)
			if err != nil {
				return err
			}
			config, err := c.Kubeconfig("a", &api.AuthInfo{})
			if err == nil {
				s.Contains(string(config.Clusters["a"].CertificateAuthorityData), "BEGIN CERTIFICATE")
			}
			return err
		})
		if result.Err != nil {
			s.T.Error(result.Err)
		}
	})
}

func TestAPlanNeedsTheKeysOnlyWhereTheyAreTheLogin(t *testing.T) {
	withoutKeys := sim.Command{NoKeys: true, PlanOnly: true}
	sim.Simulate(t, sim.Spec{}, func(s *sim.Sim) { s.Contains(s.Must(withoutKeys).Text(), "No changes.") })
	sim.Simulate(t, sim.Spec{Provider: "aws"}, func(s *sim.Sim) { s.Fails(withoutKeys, "there is no login to this provider's nodes") })
}
