package eksctl

import (
	"fmt"
	"slices"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
	"slipway/internal/config/importer/userdata"
)

func (r reader) group(group, cluster *source.Field) {
	if strings.HasPrefix(strings.ToLower(group.Get("amiFamily").Text()), "windows") {
		group.Refuse(source.Needed("Slipway has no Windows nodes"))
		return
	}
	pool := r.NewPool(group.Get("name").Text(), group.Get("name"))
	r.size(pool, group)
	r.machines(pool, group)
	r.nodeRights(pool, group)
	r.Tags(pool, group.Get("tags"))
	pool.AddEach("securityGroupIDs", cluster.Get("vpc.sharedNodeSecurityGroup"))
	// Workloads often choose their nodes by the labels that eksctl and EKS give unasked.
	pool.At("labels").Set("alpha.eksctl.io/nodegroup-name", group.Get("name").Text())
	if slices.Contains(cluster.Get("managedNodeGroups").Items(), group) {
		pool.At("labels").Set("eks.amazonaws.com/nodegroup", group.Get("name").Text())
	}
	pool.SetEach("labels", group.Get("labels"))
	if taints := group.Get("taints"); taints.Shape() == document.Mapping {
		pool.TaintPairs(taints)
	} else {
		pool.KubeletSetting("taints", taints)
	}
	pool.At("rollout").Set("maxUnavailable", draft.Number(group.Get("updateConfig.maxUnavailable")))
	if percent := group.Get("updateConfig.maxUnavailablePercentage"); percent != nil {
		pool.At("rollout").Set("maxUnavailable", percent.Text()+"%", percent)
	}
	pool.KubeletSetting("maxPods", group.Get("maxPodsPerNode"))
	pool.Kubelet(group.Get("kubeletExtraConfig"))
	bootstrap(pool, group)
	for _, path := range []string{"ssh.allow", "efaEnabled", "volumeEncrypted", "instancesDistribution.capacityRebalance"} {
		group.Get(path).MootIf("false")
	}
	if !group.Get("ssh.allow").True() {
		group.Get("ssh").Because(source.Moot)
	}
	group.Get("nodeRepairConfig.enabled").CarryIf("true")
	group.Get("ami").MootIf("auto", "auto-ssm")
	group.Get("instanceSelector").MootIfEmpty()
	group.Explain(groupReasons)
}

var groupReasons = source.Reasons{
	"amiFamily ami bottlerocket": "Slipway's EKS nodes run AL2023",
	"instanceSelector":           source.Needed("list the types that it selects in instanceTypes"),
	"instancesDistribution":      "a pool is on-demand, or spot above its onDemandBase, of the types that it lists",
	"ssh":                        "no SSH port is open to you; slipway exec reaches a node",
	"disableIMDSv1":              "Slipway demands IMDSv2",
	"desiredCapacity":            "between min and max, the autoscaler decides",
	"classicLoadBalancerNames":   source.Needed("Slipway joins target groups only"),
	"additionalVolumes":          source.Needed("a node has one disk; size it with diskGiB"),
	"overrideBootstrapCommand":   source.Needed("Slipway joins nodes itself; put the other commands in a hook"),
	"launchTemplate capacityReservation efaEnabled placement": source.Needed("Slipway makes the launch template, which has no such setting"),
	"instanceName instancePrefix volumeName ebsOptimized propagateASGTags asgMetricsCollection asgSuspendProcesses enableDetailedMonitoring releaseVersion containerRuntime " +
		"securityGroups.withShared securityGroups.withLocal instancesDistribution.spotInstancePools instancesDistribution.spotAllocationStrategy": source.Moot,
}

// size follows eksctl: what is left out is the desired size, which is 2 unless the limits say otherwise.
func (r reader) size(pool *draft.Node, group *source.Field) {
	least, most, desired := group.Get("minSize"), group.Get("maxSize"), group.Get("desiredCapacity")
	wanted := desired.Int(least.Int(min(2, most.Int(2))))
	pool.Size(least.Int(wanted), most.Int(wanted), least, most)
	if wanted == least.Int(wanted) {
		desired.Carry()
	} else {
		r.desired[pool] = desired
	}
}

// keepDesiredSizes is for a cluster with no autoscaler, whose groups would else stay below the size that they had.
func (r reader) keepDesiredSizes() {
	for pool, desired := range r.desired {
		if least := pool.Get("min"); !r.Autoscales && least != nil && desired.Int(0) > least.Int() && desired.Int(0) <= pool.Get("max").Int() {
			pool.Resize(desired)
		}
	}
}

func (r reader) machines(pool *draft.Node, group *source.Field) {
	group.Get("instanceType").CarryIf("mixed")
	if !group.Get("instanceType").Is("mixed") {
		pool.AddEach("instanceTypes", group.Get("instanceType"))
	}
	pool.AddEach("instanceTypes", group.Get("instanceTypes", "instancesDistribution.instanceTypes"))
	if pool.Get("instanceTypes") == nil && group.Get("instanceSelector", "launchTemplate") != nil {
		pool.Set("instanceTypes", draft.Of([]string{"m5.large"}).Todo("a placeholder; list the types that the source chooses"))
	}
	pool.Default("instanceTypes", draft.Of([]string{"m5.large"})) // eksctl's default.
	if spot := group.Get("spot"); spot.True() {
		pool.Set("spot", true, spot)
	} else if share := group.Get("instancesDistribution.onDemandPercentageAboveBaseCapacity"); share.Is("0") {
		pool.Spot(group.Get("instancesDistribution.onDemandBaseCapacity"), share)
	}
	group.Get("instancesDistribution.onDemandPercentageAboveBaseCapacity").CarryIf("100")
	group.Get("spot").CarryIf("false")
	family := group.Get("amiFamily")
	family.CarryIf("AmazonLinux2023")
	if family.Is("AmazonLinux2023") && strings.HasPrefix(group.Get("ami").Text(), "ami-") {
		pool.Set("image", draft.Text(group.Get("ami")).Noted("check that this AMI is for the cluster's version"))
	}
	pool.Set("diskGiB", draft.Number(group.Get("volumeSize")))
	pool.Default("diskGiB", draft.Of(80)) // eksctl's default.
	pool.Set("diskType", draft.Text(group.Get("volumeType")))
	pool.Set("diskIOPS", draft.Number(group.Get("volumeIOPS")))
	pool.Set("diskThroughput", draft.Number(group.Get("volumeThroughput")))
	pool.Set("kmsKey", draft.Text(group.Get("volumeKmsKeyID")))
	group.Get("volumeEncrypted").CarryIf("true")
	pool.AddEach("zones", group.Get("availabilityZones"))
	for _, subnet := range group.Get("subnets").Items() {
		switch named := r.subnets[subnet.Text()]; {
		case named.Get("id") != nil:
			pool.Add("subnetIDs", r.ID("subnet", named.Get("id")), subnet)
		case named != nil:
			pool.Add("zones", zoneOf(named), subnet)
		default:
			pool.Add("subnetIDs", r.ID("subnet", subnet))
		}
	}
	pool.AddEach("securityGroupIDs", group.Get("securityGroups.attachIDs"))
	pool.AddEach("targetGroupARNs", group.Get("targetGroupARNs"))
}

// bootstrap makes a hook of each command, as each is a script of its own to eksctl.
func bootstrap(pool *draft.Node, group *source.Field) {
	for i, command := range group.Get("preBootstrapCommands").Items() {
		pool.At("node").Add("hooks", draft.Map{"name": fmt.Sprintf("pre-bootstrap-%d", i+1), "stage": "beforeJoin", "script": draft.Content(command)})
	}
	for _, piece := range userdata.Split(group.Get("overrideBootstrapCommand")) {
		if piece.IsNodeConfig() {
			piece.AddTo(pool)
		}
	}
}
