package template

import (
	"cmp"
	"fmt"
	"slices"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/spec"
	"slipway/internal/provider"
)

// Cluster is all that templates are made from.
type Cluster struct {
	*spec.Cluster
	Needs provider.Needs
	// Zones are those of a new VPC.
	Zones []string
	// VPC is set if the network has a vpcID.
	VPC *VPC
	// Images are by ImageKey.
	Images map[string]Image
	// Profiles holds the role of each instance profile that the spec names, as its ARN.
	Profiles map[string]string
	// AddonVersions are those of the add-ons that EKS manages, by AddonKey.
	AddonVersions map[string]string
	// Creator is the role or user that made an EKS cluster.
	Creator string
	// HighestMember is the last control-plane member that still has a stack, and so keeps its address.
	HighestMember int
	// Outputs are those of the stacks that are deployed, by part.
	Outputs map[string]map[string]string
}

// VPC is what a network that exists has.
type VPC struct {
	Ranges  []string
	Subnets map[string]Subnet
	// Served lists the services to which it has an endpoint with private DNS.
	Served []string
	// ServedTables lists the route tables that lead to an S3 gateway endpoint.
	ServedTables []string
	// InstanceConnect is its endpoint of that kind, if another has made one. A VPC takes no second.
	InstanceConnect *InstanceConnect
}

// InstanceConnect is an EC2 Instance Connect Endpoint.
type InstanceConnect struct {
	ID             string
	SecurityGroups []string
}

// Image is an AMI.
type Image struct {
	ID         string `json:"id"`
	RootDevice string `json:"rootDevice"`
	Arch       string `json:"arch"`
	GiB        int    `json:"gib,omitempty"`
}

// The parts of a cluster. Each is a stack.
const (
	NetworkPart      = "network"
	ControlPlanePart = "control-plane"
	IssuerPart       = "issuer"
	AccessPart       = "access"
	AddonsPart       = "addons"
	// PoolPrefix comes before a worker pool's name.
	PoolPrefix = "pool-"
)

// MachinePart is that of a control-plane member's instance. Members count from 1.
func MachinePart(member int) string { return fmt.Sprint(ControlPlanePart, "-", member) }

// EtcdPart is that of a member's volume.
func EtcdPart(member int) string { return fmt.Sprint("etcd-", member) }

// StackName is also that of a pool's group.
func StackName(cluster, part string) string { return "slipway-" + cluster + "-" + part }

// Parts lists the stacks that a plan compares, in the order of deployment.
func (c *Cluster) Parts() []string {
	parts := []string{NetworkPart, ControlPlanePart}
	if c.Spec.HasIssuer() {
		parts = append(parts, IssuerPart)
	}
	if len(c.access().Resources) > 0 {
		parts = append(parts, AccessPart)
	}
	for _, pool := range c.Spec.Pools {
		parts = append(parts, PoolPrefix+pool.Name)
	}
	if len(c.Managed()) > 0 {
		parts = append(parts, AddonsPart)
	}
	return parts
}

// Build returns the template of one of the Parts.
func (c *Cluster) Build(part string) (*Template, error) {
	switch i := slices.IndexFunc(c.Spec.Pools, func(pool spec.Pool) bool { return PoolPrefix+pool.Name == part }); {
	case i >= 0:
		return c.pool(c.Spec.Pools[i])
	case part == NetworkPart:
		return c.network(), nil
	case part == ControlPlanePart && c.isEKS():
		return c.eks(), nil
	case part == ControlPlanePart:
		return c.controlPlane(), nil
	case part == AccessPart:
		return c.access(), nil
	case part == IssuerPart:
		return c.issuer(), nil
	case part == AddonsPart:
		return c.addons(), nil
	default:
		return nil, fmt.Errorf("the spec has no %s", part)
	}
}

func (c *Cluster) name() string     { return c.Metadata.Name }
func (c *Cluster) cloud() *spec.AWS { return c.Spec.Provider.Cloud() }
func (c *Cluster) isEKS() bool      { return c.Spec.Provider.EKS != nil }

func (c *Cluster) topology() string { return cmp.Or(c.cloud().Network.Topology, spec.NAT) }

func (c *Cluster) newTemplate(what string) *Template {
	return newTemplate(what + " of the Slipway cluster " + c.name())
}

// from returns an earlier stack's output.
func (c *Cluster) from(t *Template, part, output string) Value {
	return t.known(c.Outputs[part][output], output)
}

// tags name a resource for people, and mark it as the cluster's.
func (c *Cluster) tags(name string, more ...map[string]string) []tag {
	return tagList(append(more, map[string]string{"Name": c.name() + "-" + name, awsname.ClusterTag: c.name()})...)
}

func (c *Cluster) owned() map[string]string {
	return map[string]string{awsname.OwnerTag(c.name()): "owned"}
}

// UserTags are the provider's.
func (c *Cluster) UserTags() map[string]string { return plainTags(c.cloud().Tags) }

func plainTags(given map[string]spec.Text) map[string]string {
	tags := map[string]string{}
	for key, value := range given {
		tags[key] = string(value)
	}
	return tags
}

// ImageKey is that of a pool's image among the Images.
func (c *Cluster) ImageKey(pool spec.Pool) string { return c.Spec.ImageKey(pool, c.Needs.Kubernetes) }

func (c *Cluster) arn(service, region, account, resource string) string {
	return awsname.ARN(c.cloud().Region, service, region, account, resource)
}
