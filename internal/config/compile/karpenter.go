package compile

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/config/userdata"
)

// KarpenterAddon is the add-on of Slipway's own that holds Karpenter's pools.
const KarpenterAddon = "slipway/karpenter"

// karpenterObjects holds nothing of the Revision, so editing that causes no drift.
func karpenterObjects(in Inputs, pool spec.Pool, compiled Pool) []resolve.Manifest {
	if !pool.Karpenter {
		return nil
	}
	metadata := fields{"name": pool.Name}
	oneOf := func(key string, values ...string) fields {
		return fields{"key": key, "operator": "In", "values": values}
	}
	capacityType := "on-demand"
	if pool.Spot {
		capacityType = "spot"
	}
	capacity := oneOf("karpenter.sh/capacity-type", capacityType)
	requirements := []fields{oneOf("kubernetes.io/arch", pool.Arch()), oneOf("kubernetes.io/os", "linux"), capacity}
	if pool.InstanceTypes != nil {
		requirements = append(requirements, oneOf("node.kubernetes.io/instance-type", pool.InstanceTypes...))
	}
	if pool.Zones != nil {
		requirements = append(requirements, oneOf("topology.kubernetes.io/zone", pool.Zones...))
	}
	claim := fields{"requirements": requirements, "nodeClassRef": fields{"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": pool.Name}}
	if compiled.Marks.Taints != nil {
		claim["taints"] = compiled.Marks.Taints
	}
	nodePool := fields{"template": fields{"metadata": fields{"labels": compiled.Marks.Labels}, "spec": claim}}
	if pool.Max != nil {
		nodePool["limits"] = fields{"nodes": strconv.Itoa(*pool.Max)}
	}
	return resolve.ManifestsOf(KarpenterAddon, pool.At.Field("karpenter"), []fields{
		{"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": metadata, "spec": nodeClass(in, pool, compiled)},
		{"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": metadata, "spec": nodePool},
	})
}

func nodeClass(in Inputs, pool spec.Pool, compiled Pool) fields {
	name, provider := in.Spec.Cluster.Metadata.Name, in.Spec.Cluster.Spec.Provider
	cloud := provider.Cloud()
	ours := []fields{{"tags": fields{awsname.ClusterTag: name, awsname.NodesTag: "true"}}}
	subnets := ours
	if pool.SubnetIDs != nil {
		subnets = byID(pool.SubnetIDs)
	} else if cloud.Network.SubnetIDs != nil {
		subnets = byID(cloud.Network.SubnetIDs)
	}
	system := cmp.Or(pool.Image, provider.Systems()[0])
	image := byID([]string{pool.Image})
	if !strings.HasPrefix(system, "ami-") {
		image = []fields{{"ssmParameter": awsname.ImageParameter(system, pool.Arch(), in.Kubernetes)}}
	}
	family, rootDevice := "Custom", "/dev/xvda"
	if provider.EKS != nil {
		family = "AL2023" // Karpenter then adds the NodeConfig.
	} else if system == "ubuntu" {
		rootDevice = "/dev/sda1"
	}
	tags := maps.Collect(maps.All(cloud.Tags))
	tags[awsname.ClusterTag], tags[awsname.PoolTag] = spec.Text(name), spec.Text(pool.Name)
	gib, kind := pool.Disk()
	return fields{
		"amiFamily": family, "amiSelectorTerms": image, "subnetSelectorTerms": subnets, "securityGroupSelectorTerms": append(byID(pool.SecurityGroupIDs), ours...),
		// With a role instead, Karpenter would call IAM, which has no VPC endpoint.
		"instanceProfile": awsname.Role(name, cloud.Region, pool.Name), "tags": tags, "userData": string(userdata.Archive(compiled.Parts)),
		"metadataOptions":     fields{"httpEndpoint": "enabled", "httpTokens": "required", "httpPutResponseHopLimit": 1},
		"blockDeviceMappings": []fields{{"deviceName": rootDevice, "rootVolume": true, "ebs": fields{"volumeSize": fmt.Sprint(gib, "Gi"), "volumeType": kind, "encrypted": true}}},
	}
}

func byID(ids []string) (terms []fields) {
	for _, id := range ids {
		terms = append(terms, fields{"id": id})
	}
	return terms
}
