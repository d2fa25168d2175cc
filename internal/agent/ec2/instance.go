// Package ec2 is what a node does because it is an instance of EC2. Its Instance is the agent's Cloud.
package ec2

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"slipway/internal/agent/records"
	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
	"slipway/internal/aws/bootstore"
	"slipway/internal/aws/bucket"
	"slipway/internal/kube"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/stored"
)

// bootConfig is what an instance's user data told it: where its cluster's boot store is.
type bootConfig struct {
	Format int            `json:"format"`
	Folder awsname.Folder `json:"folder"`
	Pool   string         `json:"pool"`
}

func bootConfigFile(root records.Root) records.File[bootConfig] {
	return records.File[bootConfig](root.Path(paths.DataDir + "/home.json"))
}

// Instance implements agent.Cloud.
type Instance struct {
	root   records.Root
	config bootConfig
}

// ErrNoInstance says that Slipway did not launch the machine in EC2.
var ErrNoInstance = errors.New("this machine knows no boot store")

// Open returns the instance at a root. It calls nothing.
func Open(root records.Root) (*Instance, error) {
	file := bootConfigFile(root)
	config, found, err := file.Read()
	if !found {
		return nil, cmp.Or(err, ErrNoInstance)
	}
	return &Instance{root, config}, stored.CheckFormat(string(file), config.Format, revision.Format)
}

// connect signs in with the instance's role.
func (i *Instance) connect(ctx context.Context) (bootstore.Store, aws.Config, error) {
	cfg, err := awsapi.InstanceConfig(ctx, i.config.Folder.Region)
	return bootstore.Store{Folder: bucket.New(cfg, i.config.Folder)}, cfg, err
}

// StartOnWorker implements agent.Cloud.
func (i *Instance) StartOnWorker(ctx context.Context, identity protocol.Identity, client *kube.Client) {
	go i.drainWhenTaken(ctx, identity, client)
	// On EKS no agent runs on the control plane, so the nodes of a pool watch each other.
	if identity.Hosted {
		go i.repairNodes(ctx, identity, client, protocol.PoolLabel+"="+identity.Pool)
	}
}

// StartOnControlPlane implements agent.Cloud.
func (i *Instance) StartOnControlPlane(ctx context.Context, identity protocol.Identity, admin *kube.Client, inForce func() *revision.Revision) {
	go i.admitWorkers(ctx, identity, admin, inForce)
	go claimNode(ctx, identity, admin)
	go i.repairNodes(ctx, identity, admin, protocol.PoolLabel+","+protocol.PoolLabel+"!="+revision.ControlPlanePool)
}

func metadata(ctx context.Context, path string) (string, error) {
	out, err := awsapi.Metadata.GetMetadata(ctx, &imds.GetMetadataInput{Path: path})
	if err != nil {
		return "", err
	}
	defer out.Content.Close()
	value, err := io.ReadAll(out.Content)
	return string(value), err
}
