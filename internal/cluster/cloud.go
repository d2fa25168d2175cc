package cluster

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"

	"slipway/internal/aws/bootstore"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/provider/aws"
)

func (c *Cluster) openCloud(ctx context.Context, about provider.Cluster, access *spec.ClusterSpec) error {
	described := &spec.Cluster{Metadata: spec.Metadata{Name: c.Name()}, Spec: *access}
	switch folder, wanted := c.store.Bucket(), described.Folder(); {
	case folder == nil || folder.String() != wanted.String():
		return fmt.Errorf("the state is in %s, but nodes boot from %s; keep it where the spec says", c.store, wanted)
	case folder.Region != wanted.Region:
		return fmt.Errorf("the bucket %s is in %s, but the cluster in %s; use a bucket of the cluster's region", folder.Bucket, folder.Region, wanted.Region)
	default:
		c.depot = bootstore.Store{Folder: folder}
	}
	// A restore unsets Founded until its control plane is up.
	about.Founded = func() bool { return c.record.Founded || c.record.Restoring }
	about.Seed = func() ([]byte, error) {
		keys, err := c.store.Keys()
		seed := sha256.Sum256(keys["sa.key"])
		return seed[:], err
	}
	about.Tunnel = func(ctx context.Context, node string, port int) (net.Conn, error) {
		client, err := c.api(ctx)
		if err != nil {
			return nil, err
		}
		return client.Tunnel(ctx, node, port)
	}
	cloud, err := aws.New(ctx, about, described, c.depot)
	c.provider, c.cloud = cloud, cloud
	return err
}

// IsHosted reports whether AWS runs the control plane.
func (c *Cluster) IsHosted() bool { return c.applied.Provider.EKS != nil }

var errHosted = errors.New("AWS runs the control plane of EKS, and gives no access to etcd; back objects up with AWS Backup or Velero")

// isGrouped reports whether a pool's machines are made by a group or by Karpenter, and join by themselves.
func (c *Cluster) isGrouped(pool string) bool {
	return c.cloud != nil && pool != revision.ControlPlanePool
}

func (t *Target) cloudNeeds() provider.Needs {
	needs := provider.Needs{Kubernetes: t.Kubernetes, Pools: map[string]provider.PoolNeeds{}}
	images := t.Images.List()
	for _, pool := range t.Pools {
		ofPool := provider.PoolNeeds{Parts: pool.Parts, Shape: pool.Shape, Marks: pool.Marks, Images: images}
		for _, file := range pool.Revision.Files {
			if file.Remote != nil {
				ofPool.Remotes = append(ofPool.Remotes, *file.Remote)
			}
		}
		needs.Pools[pool.Name] = ofPool
	}
	return needs
}

// Templates returns the CloudFormation of a spec, by file name; none off AWS.
func (t *Target) Templates(cluster *spec.Cluster) (map[string][]byte, error) {
	if t.Spec.Provider.Cloud() == nil {
		return nil, nil
	}
	return aws.Render(cluster, t.cloudNeeds())
}
