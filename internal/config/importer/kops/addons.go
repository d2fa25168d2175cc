package kops

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
)

// forAWS returns the block to which v1alpha3 moved some settings. In v1alpha2, cloudProvider is one word.
func forAWS(spec *source.Field) *source.Field {
	if cloud := spec.Get("cloudProvider"); cloud.Shape() == document.Mapping {
		return cloud.Get("aws")
	}
	return nil
}

// storage is what kOps gives every cluster on AWS, with its driver or, before that, in Kubernetes itself.
func (r *reader) storage(spec *source.Field) {
	driver := cmp.Or(spec.Get("cloudConfig.awsEBSCSIDriver"), forAWS(spec).Get("ebsCSIDriver"))
	r.Platform().Set("storage", draft.Of(true, driver.Get("enabled")).Noted("the default StorageClass is gp3; a claim that names one of kOps's, such as gp2, needs that class under addons"))
	if classes := spec.Get("cloudConfig.manageStorageClasses"); classes.False() {
		r.Platform().Set("storage", draft.Map{"default": draft.Of(false, classes)})
	}
	spec.Get("cloudConfig.manageStorageClasses").Carry()
	driver.Explain(source.Reasons{"enabled version managed": source.Moot})
}

// addons reads those that kOps installs for a block with enabled: true.
func (r *reader) addons(spec *source.Field) {
	enabled := func(block *source.Field) *source.Field {
		if !block.Get("enabled").True() {
			block.Because(source.Moot)
			return nil
		}
		return block.Get("enabled")
	}
	if on := enabled(spec.Get("metricsServer")); on != nil {
		r.Platform().Set("metrics", true, on)
		spec.Get("metricsServer").Because(source.Moot)
	}
	if on := enabled(spec.Get("karpenter")); on != nil {
		r.Platform().Set("karpenter", true, on)
	}
	if on := enabled(spec.Get("certManager")); on != nil {
		r.certManager(spec.Get("certManager"))
	}
	if on := enabled(cmp.Or(spec.Get("awsLoadBalancerController"), forAWS(spec).Get("loadBalancerController"))); on != nil {
		const name = "aws-load-balancer-controller"
		r.Chart(name, "kube-system", draft.Map{"clusterName": r.ClusterName(), "serviceAccount": draft.Map{"name": name}}, on)
		r.Grant(r.WorkloadRole("kube-system", name), draft.LoadBalancerController, on)
	}
	for block, chart := range map[string]string{"nodeProblemDetector": "node-problem-detector", "snapshotController": "snapshot-controller"} {
		if on := enabled(spec.Get(block)); on != nil {
			r.charts[chart] = on
			spec.Get(block).Because(inValues)
		}
	}
	if provider := spec.Get("externalDns.provider"); provider.Is("external-dns") {
		r.charts["external-dns"] = provider
		r.Grant(r.WorkloadRole("kube-system", "external-dns"), draft.ExternalDNS, provider)
	}
	for _, chart := range slices.Sorted(maps.Keys(r.charts)) {
		r.Chart(chart, "kube-system", nil, r.charts[chart])
	}
	// The agent drains a node that AWS takes away.
	cmp.Or(spec.Get("nodeTerminationHandler"), forAWS(spec).Get("nodeTerminationHandler")).Because(source.Moot)
}

func (r *reader) certManager(block *source.Field) {
	if block.Get("managed").False() {
		block.Because(source.Moot) // Its owner installs it.
		return
	}
	block.Get("managed").Carry()
	r.Chart("cert-manager", "kube-system", draft.Map{"crds": draft.Map{"enabled": true}}, block.Get("enabled"))
	if zones := block.Get("hostedZoneIDs"); zones != nil {
		r.Grant(r.WorkloadRole("kube-system", "cert-manager"), draft.CertManager, zones)
		zones.Notef("its role may change every hosted zone; narrow the statement's Resource to these")
	}
	block.Because(inValues)
}

const inValues = "set it in the values of the chart"

// podNetwork keeps the policies that the source's enforced.
func (r *reader) podNetwork(networking *source.Field) {
	networking.Get("kubenet").Carry()
	for _, plugin := range networking.Entries() {
		switch name := strings.ToLower(plugin.Name()); name {
		case "cni", "external":
			r.OwnPodNetwork(plugin)
		case "calico", "canal", "cilium", "kuberouter", "weave", "kindnet":
			r.Platform().Set("networkPolicy", true)
			plugin.Because("the built-in pod network takes its place. It enforces NetworkPolicies, but has none of " + name + "'s own kinds and features; for those, set kubernetes.cni: none and add its chart")
		case "amazonvpc", "lyftvpc":
			plugin.Because("the built-in pod network takes its place, so pods have no addresses of the VPC, and no load balancer can target them")
			if plugin.Get("enableNetworkPolicy").True() {
				r.Platform().Set("networkPolicy", true, plugin.Get("enableNetworkPolicy"))
			}
		case "flannel", "kopeio":
			plugin.Because(source.Moot)
		}
	}
}

// proxyFields holds, for each of kOps's, its path in KubeProxyConfiguration.
var proxyFields = map[string]string{"proxyMode": "mode", "metricsBindAddress": "metricsBindAddress", "ipvsScheduler": "ipvs.scheduler",
	"ipvsSyncPeriod":    "ipvs.syncPeriod",
	"ipvsMinSyncPeriod": "ipvs.minSyncPeriod", "ipvsExcludeCidrs": "ipvs.excludeCIDRs", "conntrackMaxPerCore": "conntrack.maxPerCore",
	"conntrackMin": "conntrack.min"}

func (r *reader) kubeProxy(proxy *source.Field) {
	if enabled := proxy.Get("enabled"); enabled.False() {
		r.NoKubeProxy(enabled)
		proxy.Because(source.Moot)
		return
	}
	proxy.Get("enabled").Carry()
	for name, path := range proxyFields {
		keys := strings.Split("kubernetes.kubeProxy."+path, ".")
		r.Spec.At(keys[:len(keys)-1]...).Set(keys[len(keys)-1], proxy.Get(name))
	}
	proxy.Explain(source.Reasons{"image cpuRequest cpuLimit memoryRequest memoryLimit logLevel clusterCIDR hostnameOverride master": source.Moot})
	proxy.Because("write it under kubernetes.kubeProxy, as a field of KubeProxyConfiguration")
}

func (r *reader) dns(dns *source.Field) {
	dns.Get("provider").CarryIf("CoreDNS")
	for _, domain := range dns.Get("stubDomains").Entries() {
		r.Spec.At("kubernetes", "dns", "forward").AddEach(domain.Name(), domain)
	}
	if cache := dns.Get("nodeLocalDNS"); !cache.Get("enabled").True() {
		cache.Because(source.Moot)
	}
	dns.Explain(source.Reasons{
		"provider replicas cpuRequest memoryRequest memoryLimit coreDNSImage cpaImage cacheMaxSize cacheMaxConcurrent serverIP domain": source.Moot,
		"nodeLocalDNS":        "pods ask CoreDNS itself, with no cache on their node",
		"externalCoreFile":    source.Needed("Slipway writes the Corefile; put the domains that it forwards under kubernetes.dns.forward"),
		"upstreamNameservers": source.Needed("other names go to the nodes' own name servers; put your domains under kubernetes.dns.forward"),
	})
}

// etcd reads the main cluster. Events go there too.
func (r *reader) etcd(clusters *source.Field) {
	for _, cluster := range clusters.Items() {
		cluster.Because(source.Moot)
		if !cluster.Get("name").Is("main") {
			continue
		}
		if r.Provider == "aws" {
			r.Spec.Set("backup", draft.Of(draft.Map{"every": "1h", "keep": 48},
				cluster.Get("name")).Noted("backups are made each hour and kept for two days; kOps's were kept for longer"))
		}
		for _, member := range cluster.Get("etcdMembers").Items() {
			r.ControlPlane().Set("kmsKey", draft.Text(member.Get("kmsKeyId")))
		}
		for _, variable := range cluster.Get("manager.env").Items() {
			name, isEtcds := strings.CutPrefix(variable.Get("name").Text(), "ETCD_")
			if isEtcds && !strings.HasPrefix(name, "MANAGER_") {
				r.ControlPlane().At("etcd", "args").Set(strings.ToLower(strings.ReplaceAll(name, "_", "-")), variable.Get("value").Text(), variable)
			}
		}
	}
}
