package template

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/compile"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/config/userdata"
)

func (c *Cluster) pool(pool spec.Pool) (*Template, error) {
	t := c.newTemplate("The pool " + pool.Name)
	role, after := c.addRole(t, pool, c.groupRights(pool)...)
	if c.isEKS() {
		after = append(after, "AccessEntry")
		t.add("AccessEntry", accessEntry{ClusterName: c.name(), PrincipalArn: role, Type: "EC2_LINUX"})
	}
	if pool.HasKarpenter() {
		return t, nil
	}
	common, err := c.launch(t, pool, c.userData(pool.Name))
	tags := c.tags(pool.Name, c.UserTags(), plainTags(pool.Tags))
	data := launchData{launch: common, IamInstanceProfile: profile{Name: pool.InstanceProfile},
		NetworkInterfaces: []newInterface{{PublicAddress: c.topology() == spec.Public, DeleteOnTermination: true, Groups: c.nodeGroups(t, pool.Machines)}},
		// The shape is in the launch template, so that it is true of whichever version an instance came from.
		TagSpecifications: []tagSpecification{{"instance",
			c.tags(pool.Name, c.instanceTags(pool), shapeTags(Shape(pool), c.Needs.Pools[pool.Name].Shape))}, {"volume", tags}}}
	if pool.InstanceProfile == "" {
		data.IamInstanceProfile.Arn = attribute("InstanceProfile", "Arn")
	}
	name := awsname.Group(c.name(), pool.Name)
	// With no DesiredCapacity, a deployment leaves the autoscaler's choice alone.
	g := group{AutoScalingGroupName: name, MinSize: strconv.Itoa(pool.Size()), MaxSize: strconv.Itoa(pool.Most()),
		VPCZoneIdentifier: t.subnets(c.SubnetsOf(pool.Machines)), TargetGroupARNs: sortedSet(pool.TargetGroupARNs), Tags: c.groupTags(pool)}
	mix := &g.MixedInstancesPolicy
	mix.LaunchTemplate.LaunchTemplateSpecification = launchVersion{t.add("LaunchTemplate", launchTemplate{name, data}),
		attribute("LaunchTemplate", "LatestVersionNumber")}
	for _, instanceType := range pool.Types() {
		mix.LaunchTemplate.Overrides = append(mix.LaunchTemplate.Overrides, override{instanceType})
	}
	mix.InstancesDistribution = distribution{OnDemandAllocationStrategy: "prioritized", OnDemandPercentageAboveBaseCapacity: 100}
	if pool.Spot {
		mix.InstancesDistribution = distribution{SpotAllocationStrategy: "capacity-optimized-prioritized",
			OnDemandBaseCapacity: *cmp.Or(pool.OnDemandBase, new(0))}
	}
	if c.Spec.DrainsOnTermination(pool) {
		const least, most = 30, 7200
		seconds := int(pool.Rollout.DrainTimeout.Or(compile.DefaultDrainTimeout).Seconds())
		g.Hooks = []lifecycleHook{{awsname.DrainHook, "autoscaling:EC2_INSTANCE_TERMINATING", min(max(seconds, least), most), "CONTINUE"}}
		g.CapacityRebalance = pool.Spot // A successor then starts before AWS takes an instance back.
	}
	t.add("Group", g, after...)
	return t, err
}

func (c *Cluster) userData(pool string) []byte {
	needs := c.Needs.Pools[pool]
	if !c.isEKS() {
		return userdata.ForEC2(needs.Parts)
	}
	cluster := userdata.PlaceholderEKS(c.name(), c.Spec.Kubernetes.ServiceCIDR)
	if outputs := c.Outputs[ControlPlanePart]; outputs[EndpointOutput] != "" {
		cluster.Endpoint, cluster.CA = outputs[EndpointOutput], CA(outputs)
	}
	return userdata.ForEC2(append(slices.Clone(needs.Parts), userdata.NodeConfig(cluster, needs.Marks)))
}

func (c *Cluster) launch(t *Template, pool spec.Pool, userData []byte) (launch, error) {
	var problems problem.List
	if len(userData) > userdata.EC2Limit {
		problems.Errorf(pool.At.Field("node").Field("userData"), "is %d bytes for the pool %s even when compressed, but EC2 takes %d; move scripts to hooks",
			len(userData), pool.Name, userdata.EC2Limit)
	}
	image := c.Images[c.ImageKey(pool)]
	if strings.HasPrefix(pool.Image, "ami-") {
		image.ID = pool.Image
	}
	gib, kind := pool.Disk()
	disk := ebs{VolumeSize: gib, VolumeType: kind, Iops: pool.IOPS(), Throughput: *cmp.Or(pool.DiskThroughput, new(0)),
		KMSKey: pool.KMSKey, Encrypted: true, DeleteOnTermination: true}
	var id Value = image.ID
	if image.ID == "" {
		id, t.Parameters["Image"] = ref("Image"), Parameter{"AWS::EC2::Image::Id"}
	}
	return launch{Image: id, InstanceType: pool.Types()[0], UserData: base64.StdEncoding.EncodeToString(userData),
		BlockDeviceMappings: []blockDevice{{t.known(image.RootDevice, "RootDevice"), disk}},
		// Where an account's default shows tags in the metadata, EC2 refuses keys with a slash.
		MetadataOptions: metadataOptions{Endpoint: "enabled", Tokens: "required", Hops: pool.Hops(), Tags: "disabled"}}, problems.Err()
}

func (c *Cluster) instanceTags(pool spec.Pool) map[string]string {
	tags := plainTags(pool.Tags)
	maps.Copy(tags, c.owned())
	tags[awsname.PoolTag] = pool.Name
	return tags
}

// groupTags let the autoscaler find a group, and know its nodes while it has none.
func (c *Cluster) groupTags(pool spec.Pool) []tag {
	tags := c.tags(pool.Name, c.instanceTags(pool))
	for i := range tags {
		tags[i].PropagateAtLaunch = new(true)
	}
	if !pool.Scales() {
		return tags
	}
	const node = "k8s.io/cluster-autoscaler/node-template/"
	gib, _ := pool.Disk()
	found, marks := awsname.AutoscalerTags(c.name()), c.Needs.Pools[pool.Name].Marks
	hints := map[string]string{found[0]: "true", found[1]: "owned", node + "resources/ephemeral-storage": fmt.Sprint(gib, "Gi"),
		node + "label/kubernetes.io/arch": pool.Arch()}
	for key, value := range marks.Labels {
		hints[node+"label/"+key] = value
	}
	for _, taint := range marks.Taints {
		hints[node+"taint/"+taint.Key] = cmp.Or(hints[node+"taint/"+taint.Key], taint.Value+":"+string(taint.Effect))
	}
	for _, hint := range tagList(hints) {
		hint.PropagateAtLaunch = new(false)
		tags = append(tags, hint)
	}
	return tags
}

// CheckTags refuses a pool whose labels and taints do not fit in its group's tags.
func (c *Cluster) CheckTags(pool spec.Pool, problems *problem.List) {
	const mostTags, longestKey = 50, 128
	tags := c.groupTags(pool)
	if n := len(tags) + len(c.cloud().Tags) + 1; n > mostTags { // The stack adds the user's, and its UID.
		problems.Errorf(pool.At.Field("labels"), "give the group %d tags, with the taints and the provider's tags, but AWS takes %d; use fewer", n, mostTags)
	}
	for _, t := range tags {
		if len(t.Key) > longestKey {
			problems.Errorf(pool.At, "needs the tag %s for the autoscaler, but AWS takes %d characters; shorten the key", t.Key, longestKey)
		}
	}
}
