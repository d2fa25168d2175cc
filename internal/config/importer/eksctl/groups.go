package eksctl

import (
	"fmt"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
	"slipway/internal/config/importer/userdata"
)

func (r reader) group(group *source.Field) {
	if strings.HasPrefix(strings.ToLower(group.Get("amiFamily").Text()), "windows") {
		group.Refuse("Slipway has no Windows nodes")
		return
	}
	pool := r.NewPool(group.Get("name").Text(), group.Get("name"))
	size(pool, group)
	r.machines(pool, group)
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
	group.Explain(groupReasons)
}

var groupReasons = source.Reasons{
	"amiFamily ami bottlerocket":   "Slipway's EKS nodes run AL2023",
	"instanceSelector":             "list the types in instanceTypes",
	"instancesDistribution":        "a pool is on-demand, or spot above its onDemandBase, of the types that it lists",
	"iam":                          "Slipway makes each pool's role; add rights with policyARNs or statements",
	"ssh":                          "use slipway exec to reach a node",
	"tags":                         "write them in the pool's tags",
	"classicLoadBalancerNames":     "Slipway joins target groups only",
	"disableIMDSv1 disablePodIMDS": "Slipway demands IMDSv2; the hop limit is metadataHops",
	"volumeIOPS volumeThroughput volumeKmsKeyID": "write it in diskIOPS, diskThroughput or kmsKey",
	"additionalVolumes":                          "a node has one disk; size it with diskGiB",
	"desiredCapacity":                            "between min and max, the autoscaler decides",
	"overrideBootstrapCommand":                   "Slipway joins nodes itself; put the other commands in a hook",
	"launchTemplate capacityReservation":         "Slipway makes the launch template",
}

// size follows eksctl: what is left out is the desired size, which is 2 unless the limits say otherwise.
func size(pool *draft.Node, group *source.Field) {
	least, most, desired := group.Get("minSize"), group.Get("maxSize"), group.Get("desiredCapacity")
	wanted := desired.Int(least.Int(min(2, most.Int(2))))
	if pool.Size(least.Int(wanted), most.Int(wanted), least, most); wanted == least.Int(wanted) {
		desired.Carry()
	}
}

func (r reader) machines(pool *draft.Node, group *source.Field) {
	if group.Get("instanceType").CarryIf("mixed"); !group.Get("instanceType").Is("mixed") {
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
		pool.Set("spot", true, share)
	}
	group.Get("spot").CarryIf("false")
	family := group.Get("amiFamily")
	if family.CarryIf("AmazonLinux2023"); family.Is("AmazonLinux2023") && strings.HasPrefix(group.Get("ami").Text(), "ami-") {
		pool.Set("image", draft.Text(group.Get("ami")).Noted("check that this AMI is for the cluster's version"))
	}
	pool.Set("diskGiB", draft.Number(group.Get("volumeSize")))
	pool.Set("diskType", draft.Text(group.Get("volumeType")))
	group.Get("volumeEncrypted").CarryIf("true")
	pool.AddEach("zones", group.Get("availabilityZones"))
	for _, subnet := range group.Get("subnets").Items() {
		if id := r.subnets[subnet.Text()]; id != nil {
			pool.Add("subnetIDs", r.ID("subnet", id), subnet)
		} else {
			pool.Add("subnetIDs", r.ID("subnet", subnet))
		}
	}
	pool.AddEach("securityGroupIDs", group.Get("securityGroups.attachIDs"))
	pool.AddEach("targetGroupARNs", group.Get("targetGroupARNs"))
	pool.At("iam").AddEach("policyARNs", group.Get("iam.attachPolicyARNs"))
	pool.Policy(group.Get("iam.attachPolicy"))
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
