package compile

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/config/userdata"
)

// KarpenterAddon is the add-on of Slipway's own that holds Karpenter's pools.
const KarpenterAddon = "slipway/karpenter"

// Image is an AMI, and the parameter by which it was found.
type Image struct {
	Parameter, ID string
}

// Kept is what a pool of Karpenter's keeps from earlier applies, since a change would replace its nodes.
type Kept struct {
	Image    Image
	UserData []byte
}

// packForKarpenter gives a pool the user data that it has, as long as only Slipway's own part would differ.
func (b *builder) packForKarpenter(pool spec.Pool, parts []userdata.Part) []byte {
	pack, kept := userdata.Archive, b.in.Karpenter[pool.Name].UserData
	if b.revision.Hosted {
		pack = userdata.Nested
	}
	earlier := userdata.WithStubOf(kept, parts)
	switch {
	case bytes.Equal(pack(earlier), kept):
		return kept
	case !bytes.Equal(userdata.Archive(earlier), kept):
		return pack(parts)
	case userdata.NeedHeaders(parts):
		b.problems.Warnf(pool.At, "has user data of an earlier release, whose MIME headers Karpenter drops, so that some parts do not run; "+
			"change any part to mend it, which replaces the nodes")
	}
	return kept
}

// karpenterObjects holds nothing of the Revision, so editing that causes no drift.
func karpenterObjects(in Inputs, pool spec.Pool, compiled Pool) []resolve.Manifest {
	if !pool.HasKarpenter() {
		return nil
	}
	metadata := fields{"name": pool.Name}
	return resolve.ManifestsOf(KarpenterAddon, pool.At.Field("karpenter"), []fields{
		{"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": metadata, "spec": nodeClass(in, pool, compiled)},
		{"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": metadata, "spec": nodePool(pool, compiled)},
	})
}

func nodePool(pool spec.Pool, compiled Pool) fields {
	given := pool.Karpenter
	claim := fields{"requirements": requirements(pool), "nodeClassRef": fields{"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": pool.Name}}
	if compiled.Marks.Taints != nil {
		claim["taints"] = compiled.Marks.Taints
	}
	if given.ExpireAfter != "" {
		claim["expireAfter"] = given.ExpireAfter
	}
	settings, limits := fields{"template": fields{"metadata": fields{"labels": compiled.Marks.Labels}, "spec": claim}}, maps.Collect(maps.All(given.Limits))
	if pool.Max != nil {
		limits["nodes"] = spec.Text(strconv.Itoa(*pool.Max))
	}
	if len(limits) > 0 {
		settings["limits"] = limits
	}
	if len(given.Disruption) > 0 {
		// Its CRD demands this one, and fills it in only where there are no settings at all.
		settings["disruption"] = spec.MergeFields(fields{"consolidateAfter": "0s"}, given.Disruption)
	}
	return settings
}

func requirements(pool spec.Pool) []spec.Requirement {
	var own []spec.Requirement
	oneOf := func(key string, values ...string) {
		isGiven := slices.ContainsFunc(pool.Karpenter.Requirements, func(r spec.Requirement) bool { return r.Key == key })
		if len(values) > 0 && !isGiven {
			own = append(own, spec.Requirement{Key: key, Operator: "In", Values: values})
		}
	}
	capacity := "on-demand"
	if pool.Spot {
		capacity = "spot"
	}
	oneOf(spec.ArchLabel, pool.Arch())
	oneOf("kubernetes.io/os", "linux")
	oneOf("karpenter.sh/capacity-type", capacity)
	oneOf("node.kubernetes.io/instance-type", pool.InstanceTypes...)
	oneOf("topology.kubernetes.io/zone", pool.Zones...)
	return append(own, pool.Karpenter.Requirements...)
}

func nodeClass(in Inputs, pool spec.Pool, compiled Pool) fields {
	name, cluster := in.Spec.Cluster.Metadata.Name, &in.Spec.Cluster.Spec
	cloud := cluster.Provider.Cloud()
	ours := []fields{{"tags": fields{awsname.ClusterTag: name, awsname.NodesTag: "true"}}}
	subnets := ours
	if pool.SubnetIDs != nil {
		subnets = byID(pool.SubnetIDs)
	} else if cloud.Network.SubnetIDs != nil {
		subnets = byID(cloud.Network.SubnetIDs)
	}
	key := cluster.ImageKey(pool, in.Kubernetes)
	image := byID([]string{cmp.Or(compiled.Image.ID, key)})
	if compiled.Image.ID == "" && awsname.IsParameter(key) { // With no account to ask, as in render.
		image = []fields{{"ssmParameter": key}}
	}
	family := "Custom"
	if cluster.Provider.EKS != nil {
		family = "AL2023" // Karpenter then adds the NodeConfig.
	}
	tags := maps.Collect(maps.All(cloud.Tags))
	maps.Copy(tags, pool.Tags)
	tags[awsname.ClusterTag], tags[awsname.PoolTag] = spec.Text(name), spec.Text(pool.Name)
	class := fields{
		"amiFamily": family, "amiSelectorTerms": image, "subnetSelectorTerms": subnets,
		"securityGroupSelectorTerms": append(byID(pool.SecurityGroupIDs), ours...),
		// With a role instead, Karpenter would call IAM, which has no VPC endpoint.
		"instanceProfile": cmp.Or(pool.InstanceProfile, awsname.Role(name, cloud.Region, pool.Name)), "tags": tags, "userData": string(compiled.UserData),
		"metadataOptions":     fields{"httpEndpoint": "enabled", "httpTokens": "required", "httpPutResponseHopLimit": pool.Hops()},
		"blockDeviceMappings": []fields{rootVolume(pool)},
	}
	// Karpenter counts on as many pods as a type has addresses. To tell it otherwise would replace the nodes of an older cluster.
	maxPods := in.Spec.NodeOf(pool).Kubelet["maxPods"]
	if maxPods == nil && cluster.Provider.AWS != nil {
		maxPods = 110
	}
	if maxPods != nil && cluster.HasProductionDefaults() {
		class["kubelet"] = fields{"maxPods": maxPods}
	}
	return class
}

func rootVolume(pool spec.Pool) fields {
	gib, kind := pool.Disk()
	device, ebs := "/dev/xvda", fields{"volumeSize": fmt.Sprint(gib, "Gi"), "volumeType": kind, "encrypted": true}
	if pool.Image == "ubuntu" {
		device = "/dev/sda1"
	}
	if pool.IOPS() > 0 {
		ebs["iops"] = pool.IOPS()
	}
	if pool.DiskThroughput != nil {
		ebs["throughput"] = *pool.DiskThroughput
	}
	if pool.KMSKey != "" {
		ebs["kmsKeyID"] = pool.KMSKey
	}
	return fields{"deviceName": device, "rootVolume": true, "ebs": ebs}
}

func byID(ids []string) (terms []fields) {
	for _, id := range ids {
		terms = append(terms, fields{"id": id})
	}
	return terms
}
