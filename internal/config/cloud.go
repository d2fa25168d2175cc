package config

import (
	"context"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/compile"
	"slipway/internal/config/problem"
)

// Cloud answers what only a cluster's AWS account can.
type Cloud interface {
	Account(ctx context.Context) (string, error)
	// NewestImage returns the id of the AMI that a public parameter names; "" if there is no such parameter.
	NewestImage(ctx context.Context, parameter string) (string, error)
}

// askCloud fills in what Slipway's own objects must name. A pool of Karpenter's keeps its image, as a group does.
func askCloud(ctx context.Context, cluster Running, in *compile.Inputs, problems *problem.List) {
	s := &in.Spec.Cluster.Spec
	if cluster.Cloud == nil || s.Provider.Cloud() == nil || problems.Err() != nil {
		return
	}
	var err error
	if s.HasIssuer() {
		if in.Account, err = cluster.Cloud.Account(ctx); err != nil {
			problems.Errorf(s.Provider.At, "%v", err)
		}
	}
	in.Karpenter = map[string]compile.Kept{}
	for _, pool := range s.Pools {
		if !pool.HasKarpenter() {
			continue
		}
		kept := cluster.Pools[pool.Name]
		if key := s.ImageKey(pool, in.Kubernetes); !awsname.IsParameter(key) {
			kept.Image = compile.Image{}
		} else if kept.Image.Parameter != key {
			kept.Image.Parameter = key
			if kept.Image.ID, err = cluster.Cloud.NewestImage(ctx, key); err != nil {
				problems.Errorf(pool.At.Field("image"), "%v", err)
			}
		}
		in.Karpenter[pool.Name] = kept
	}
}
