package kops

import (
	"slices"
	"strings"

	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
)

var controlPlaneRoles = []string{"master", "controlplane", "control-plane"}

// groupLabel is the one that kOps gives every node.
const groupLabel = "kops.k8s.io/instancegroup"

// groups returns the pool that each InstanceGroup became, or nil for one that became none.
func (r *reader) groups(groups []*source.Field) []*draft.Node {
	pools := make([]*draft.Node, len(groups))
	var planeSize int
	var planeSizes []*source.Field
	for i, group := range groups {
		spec, name := group.Get("spec"), group.Get("metadata.name")
		owner := group.Get("metadata.labels").Key("kops.k8s.io/cluster")
		switch role := spec.Get("role"); {
		case owner != nil && r.name != "" && !owner.Is(r.name):
			group.Refuse("its label kops.k8s.io/cluster names another cluster")
			continue
		case role.Is("Bastion"):
			group.Refuse(noBastion)
			continue
		case role.Is("APIServer"):
			group.Refuse("Slipway runs API servers on the control plane only")
			continue
		case role.Is(controlPlaneRoles...):
			pools[i] = r.ControlPlane()
			planeSize += spec.Get("minSize").Int(1)
			planeSizes = append(planeSizes, name, spec.Get("minSize"))
			spec.Get("maxSize").CarryIf(spec.Get("minSize").Text())
			spec.Get("maxSize").Because("the control plane has a fixed size")
		case role == nil || role.Is("Node"):
			pools[i] = r.NewPool(name.Text(), name)
			r.workers = append(r.workers, pools[i])
			r.worker(pools[i], spec)
			pools[i].At("labels").Set(groupLabel, name.Text())
		default:
			role.Errorf("is no role; the choices are ControlPlane, Master, Node, APIServer, Bastion")
			continue
		}
		spec.Get("role").Carry()
		owner.Carry()
		if pools[i] == r.ControlPlane() {
			spec.Get("nodeLabels").Key(groupLabel).Remove() // One pool takes the place of all its groups.
		}
		pools[i].SetEach("labels", spec.Get("nodeLabels"))
		r.machines(pools[i], spec)
		spec.Explain(groupReasons)
	}
	if planeSizes != nil {
		count := draft.Of(min(planeSize|1, 5), planeSizes...)
		if count.Int() != planeSize {
			count.Noted("the control plane's count is " + count.String() + ", since etcd wants 1, 3 or 5")
		}
		r.ControlPlane().Set("count", count)
	}
	return pools
}

var groupReasons = source.Reasons{
	"associatePublicIp rootVolumeOptimization rootVolumeDeleteOnTermination compressUserData detailedInstanceMonitoring suspendProcesses capacityRebalance " +
		"mixedInstancesPolicy.spotAllocationStrategy mixedInstancesPolicy.onDemandAllocationStrategy mixedInstancesPolicy.spotInstancePools": source.Moot,
	"externalLoadBalancers": source.Needed("Slipway joins target groups only"),
	"volumes volumeMounts":  source.Needed("a node has one disk; size it with diskGiB"),
	"containerd.nvidiaGPU":  source.Needed(noGPUDriver),
}

func (r *reader) worker(pool *draft.Node, spec *source.Field) {
	least, most := spec.Get("minSize"), spec.Get("maxSize")
	if manager := spec.Get("manager"); manager.Is("Karpenter") {
		pool.Set("karpenter", true, manager)
		r.Platform().Set("karpenter", true)
		pool.Set("max", draft.Number(most))
		least.Because("Karpenter makes nodes only for pods that wait")
	} else if size := least.Int(min(2, most.Int(2))); spec.Get("autoscale").False() {
		pool.Size(size, size, least, spec.Get("autoscale"))
		most.CarryIf(least.Text())
		most.Because("the group does not autoscale, so it has its least size")
	} else {
		pool.Size(size, most.Int(max(size, 2)), least, most, spec.Get("autoscale"))
		manager.CarryIf("CloudGroup")
	}
	pool.KubeletSetting("taints", spec.Get("taints"))
	rollout(pool, spec.Get("rollingUpdate"))
}

// rollout fills in what the pool does not have yet. A limit of 0 means that the other one counts.
func rollout(pool *draft.Node, update *source.Field) {
	for _, name := range []string{"maxUnavailable", "maxSurge"} {
		if limit := update.Get(name); limit.Is("0", "0%") || pool.Get("karpenter") != nil {
			limit.Because(source.Moot)
		} else {
			pool.At("rollout").Default(name, draft.Text(limit))
		}
	}
	update.Get("drainAndTerminate").CarryIf("true")
}

// metadata lets pods take their node's role where they could. Before 1.27, kOps allowed IMDSv1, which knows no limit of hops.
func (r *reader) metadata(pool *draft.Node, metadata *source.Field) {
	hops, tokens := metadata.Get("httpPutResponseHopLimit"), metadata.Get("httpTokens")
	allowsV1 := tokens.Is("optional") || (tokens == nil && r.minor > 0 && r.minor < 27)
	hasRights := len(pool.Get("iam", "statements").Items())+len(pool.Get("iam", "policyARNs").Items()) > 0 || pool.Get("instanceProfile") != nil
	switch reaches := hops.Int(1) > 1 || (allowsV1 && hasRights); {
	case !reaches:
		hops.Carry()
	case pool == r.ControlPlane():
		hops.Because("pods do not get the control plane's role, which opens the cluster's keys; give them workloadRoles")
	default:
		hops.Carry()
		pool.PodsUseNodeRole(hops)
	}
	tokens.CarryIf("required")
	tokens.Because("Slipway demands IMDSv2")
}

func (r *reader) machines(pool *draft.Node, spec *source.Field) {
	if types := spec.Get("mixedInstancesPolicy.instances"); len(types.Items()) > 0 {
		pool.AddEach("instanceTypes", types)
		spec.Get("machineType").CarryIf(types.Texts()...)
		spec.Get("machineType").Because("mixedInstancesPolicy takes its place")
	} else {
		for _, name := range draft.List(spec.Get("machineType")).Items() {
			pool.Add("instanceTypes", name, spec.Get("machineType"))
		}
	}
	base, share := spec.Get("mixedInstancesPolicy.onDemandBase"), spec.Get("mixedInstancesPolicy.onDemandAboveBase")
	if price := spec.Get("maxPrice"); share.Is("0") || (price != nil && spec.Get("mixedInstancesPolicy") == nil) {
		pool.Spot(base, share, price)
		price.Refuse("a spot pool has no limit on the price")
	}
	share.CarryIf("100")
	spec.Get("mixedInstancesPolicy").Because("a pool is on-demand, or spot above its onDemandBase, of the types that it lists")
	pool.Set("image", image(spec.Get("image")))
	r.disk(pool, spec)
	r.Tags(pool, spec.Get("cloudLabels"))
	pool.InstanceProfile(spec.Get("iam.profile"))
	pool.AddEach("securityGroupIDs", spec.Get("additionalSecurityGroups"))
	for _, balancer := range spec.Get("externalLoadBalancers").Items() {
		pool.Add("targetGroupARNs", draft.Text(balancer.Get("targetGroupARN")))
	}
	pool.AddEach("zones", spec.Get("zones"))
	for _, name := range spec.Get("subnets").Items() {
		switch subnet := r.subnets[name.Text()]; {
		case subnet.Get("id") != nil:
			pool.Add("subnetIDs", r.ID("subnet", subnet.Get("id")), name)
		case subnet != nil:
			pool.Add("zones", subnet.Get("zone").Text(), name)
		case draft.IsZone(name.Text()):
			pool.Add("zones", draft.Text(name))
		}
		name.Because("the input has no such subnet")
	}
}

func (r *reader) disk(pool *draft.Node, spec *source.Field) {
	get := func(name string) *source.Field { return spec.Get("rootVolume"+name, "rootVolume."+name) }
	pool.Set("diskGiB", draft.Number(get("Size")))
	if r.Provider == "aws" && pool == r.ControlPlane() { // kOps's defaults.
		pool.Default("diskGiB", draft.Of(64))
	} else if r.Provider == "aws" {
		pool.Default("diskGiB", draft.Of(128))
	}
	pool.Set("diskType", draft.Text(get("Type")))
	pool.Set("diskIOPS", draft.Number(get("Iops")))
	pool.Set("diskThroughput", draft.Number(get("Throughput")))
	pool.Set("kmsKey", draft.Text(get("EncryptionKey")))
	get("Encryption").CarryIf("true")
	get("Encryption").Because(source.Moot)
}

func image(f *source.Field) *draft.Node {
	name := strings.ToLower(f.Text())
	if strings.HasPrefix(name, "ami-") {
		return draft.Text(f).Noted("check that this AMI is Debian or Ubuntu")
	}
	for _, system := range []string{"ubuntu", "debian"} {
		if strings.Contains(name, system) {
			return draft.Of(system, f).Noted("the newest " + system + " image takes its place; for this very one, give its AMI id")
		}
	}
	f.Because("Slipway's nodes are Debian or Ubuntu")
	return nil
}

// withRole returns the pools of a role. If something is for workers and there are none, it makes a pool.
func (r *reader) withRole(role string) []*draft.Node {
	if slices.Contains(controlPlaneRoles, strings.ToLower(role)) {
		return []*draft.Node{r.ControlPlane()}
	}
	if !strings.EqualFold(role, "Node") {
		return nil
	}
	if r.workers == nil {
		r.workers = append(r.workers, r.NewPool("workers", nil).Todo("a placeholder; import the InstanceGroups too, or describe the workers"))
	}
	return r.workers
}

// byRoles returns where an entry of the cluster with that list of roles goes.
func (r *reader) byRoles(roles *source.Field) []*draft.Node {
	names := roles.Items()
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(names, func(name *source.Field) bool { return name.Is(wanted...) })
	}
	for _, name := range names {
		name.CarryIf(append([]string{"Node"}, controlPlaneRoles...)...)
		name.Because("Slipway has no machines of that role")
	}
	switch {
	case len(names) == 0 || (has("Node") && has(controlPlaneRoles...)):
		return []*draft.Node{r.Spec}
	case has("Node"):
		return r.withRole("Node")
	case has(controlPlaneRoles...):
		return r.withRole("master")
	default:
		return nil
	}
}
