package observe

import (
	"context"

	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/client"
	"slipway/internal/config/spec"
)

// UnenforcedPolicies names the cluster's NetworkPolicies, unless its spec has something that enforces them.
func UnenforcedPolicies(ctx context.Context, c *client.Client, s *spec.ClusterSpec) (names []string, err error) {
	if s.MayEnforcePolicies() {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	api, err := c.API(ctx)
	if err != nil {
		return nil, err
	}
	policies, err := api.Dynamic.Resource(networking.SchemeGroupVersion.WithResource("networkpolicies")).List(ctx, meta.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, policy := range policies.Items {
		names = append(names, policy.GetNamespace()+"/"+policy.GetName())
	}
	return names, nil
}

func (o *comparison) policies(ctx context.Context) error {
	if o.cluster.HasAPI() {
		o.found.Policies, _ = UnenforcedPolicies(ctx, o.Client, o.target.Spec) // It is only for a warning.
	}
	return nil
}
