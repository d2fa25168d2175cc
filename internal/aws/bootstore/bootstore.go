// Package bootstore is the part of a cluster's folder in S3 from which its nodes
// boot, so that they need neither the CLI nor a secret in their user data.
package bootstore

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"

	"slipway/internal/aws/awsname"
	"slipway/internal/aws/bucket"
	"slipway/internal/kube"
	"slipway/internal/node/revision"
)

// Depot is one cluster's.
type Depot struct{ *bucket.Folder }

// Boot is what a new node of a pool is to become. It holds no secret.
type Boot struct {
	Format     int    `json:"format"`
	Cluster    string `json:"cluster"`
	ClusterUID string `json:"clusterUID"`
	Pool       string `json:"pool"`
	// LoginKey is the public key with which the CLI logs in as root.
	LoginKey string     `json:"loginKey"`
	Revision string     `json:"revision"`
	Marks    kube.Marks `json:"marks"`
	// Agent is the digest of the agent among the Files.
	Agent string `json:"agent"`
	Files []File `json:"files"`
	// CA and ControlPlane lead to the join service. EKS has none.
	CA           []byte   `json:"ca,omitempty"`
	ControlPlane []string `json:"controlPlane,omitempty"`
	// Hosted marks a node of EKS, whose kubelet nodeadm starts.
	Hosted bool `json:"hosted,omitempty"`
	// Karpenter marks a node that must wait, tainted, for Karpenter to adopt it.
	Karpenter bool `json:"karpenter,omitempty"`
}

// File is a program or an image for a node's store.
type File struct {
	Path       string `json:"path"`
	SHA256     string `json:"sha256"`
	Executable bool   `json:"executable,omitempty"`
}

func bootName(pool string) string { return path.Join(awsname.BootDir, pool+".json") }

// Boot reads a pool's record.
func (d Depot) Boot(ctx context.Context, pool string) (boot Boot, err error) {
	data, _, err := d.Read(ctx, bootName(pool))
	if err != nil {
		return boot, err
	}
	if err := json.Unmarshal(data, &boot); err != nil {
		return boot, fmt.Errorf("%s is damaged: %w", d.Sub(bootName(pool)), err)
	}
	return boot, revision.CheckFormat(d.Sub(bootName(pool)).String(), boot.Format, revision.Format)
}

// PutBoot changes what new nodes of a pool become.
func (d Depot) PutBoot(ctx context.Context, boot Boot) error {
	data, err := json.MarshalIndent(boot, "", "  ")
	if err != nil {
		return err
	}
	return d.Write(ctx, bootName(boot.Pool), data)
}

// Revision reads a pool's payload.
func (d Depot) Revision(ctx context.Context, pool, id string) (*revision.Revision, error) {
	packed, _, err := d.Read(ctx, path.Join(awsname.PoolDir, pool, id))
	if err != nil {
		return nil, err
	}
	return revision.Unpack(packed)
}

// PutRevision stores a payload where only its pool's role reads.
func (d Depot) PutRevision(ctx context.Context, r *revision.Revision) error {
	packed, err := r.Pack()
	if err != nil {
		return err
	}
	return d.Write(ctx, path.Join(awsname.PoolDir, r.Pool, r.ID), packed)
}

// OpenFile returns a stored file's content, which the caller checks against its digest.
func (d Depot) OpenFile(ctx context.Context, file File) (io.ReadCloser, error) {
	content, _, err := d.Open(ctx, path.Join(awsname.StoreDir, file.SHA256))
	return content, err
}
