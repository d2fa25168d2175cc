// Package talos reads Talos's machine config, patches of it, and the documents that have taken over parts of it.
package talos

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
)

// Knows reports whether a document is Talos's.
func Knows(doc *source.Field) bool {
	if doc.Get("kind") != nil {
		return doc.Get("apiVersion").Is("v1alpha1")
	}
	return isOperation(doc) || doc.Get("machine").Shape() == document.Mapping || doc.Get("cluster").Shape() == document.Mapping
}

type reader struct {
	*draft.Draft
	// holder is the pool that the document is for, or the spec if it is for every node.
	holder *draft.Node
	// authorizers and plugins are gathered into one file each.
	authorizers, plugins *draft.Node
	wantsLogin           bool
	// These are settled last, when the pod network and the pools are known.
	noProxy, usesControlPlane *source.Field
}

// Read takes the documents into a draft. Those of a file with a machine.type are for that kind of node; the rest are for all.
func Read(d *draft.Draft, docs []*source.Field) {
	r := &reader{Draft: d, authorizers: draft.Of(draft.Map{}), plugins: draft.Of(draft.Map{})}
	applyPatches(docs)
	holders := map[*source.Field]*draft.Node{}
	for i, doc := range docs {
		if holder := r.holderOf(doc.Get("machine.type")); holder != nil {
			// It holds for the whole file, up to the next machine.
			for j, other := range docs {
				if other.File() == doc.File() && (j >= i || holders[other] == nil) {
					holders[other] = holder
				}
			}
		}
	}
	if len(holders) == 0 {
		r.holdersByFile(docs, holders)
	}
	for _, doc := range docs {
		targets := []*draft.Node{d.Spec}
		if holders[doc] != nil {
			targets = []*draft.Node{holders[doc]}
		} else if len(holders) > 0 {
			// A patch goes to each pool, since under spec.node it would lose to what it patches.
			targets = append([]*draft.Node{d.ControlPlane()}, d.Pools()...)
		}
		for _, r.holder = range targets {
			r.read(doc)
		}
	}
	r.writeGathered()
	if r.noProxy != nil {
		if !r.HasOwnPodNetwork() {
			r.OwnPodNetwork(r.noProxy) // Only a pod network of the user's can have replaced it.
		}
		r.NoKubeProxy(r.noProxy)
	}
	r.scheduling()
	if r.wantsLogin && d.Spec.Get("registry", "mirrors") != nil {
		d.Spec.At("registry").Set("credentials", draft.SecretPlaceholder("config.json",
			"give the logins as a Docker config.json, in this Secret or a secretFile"))
	}
}

// holdersByFile is for patches that name no machine.type, and stand in files that are named as talosctl names its own.
func (r *reader) holdersByFile(docs []*source.Field, holders map[*source.Field]*draft.Node) {
	for _, doc := range docs {
		name := filepath.Base(doc.At.Position().File)
		switch strings.TrimSuffix(name, filepath.Ext(name)) {
		case "controlplane", "control-plane":
			holders[doc] = r.ControlPlane()
		case "worker":
			if len(r.Pools()) == 0 {
				r.NewPool("workers", nil)
			}
			holders[doc] = r.Pools()[0]
		default:
			continue
		}
		r.Provider = cmp.Or(r.Provider, "ssh")
	}
}

func (r *reader) read(doc *source.Field) {
	if doc.Get("kind") != nil {
		r.document(doc)
		return
	}
	doc.Get("version").CarryIf("v1alpha1")
	doc.Get("machine").MootIfEmpty()
	r.machine(doc.Get("machine"))
	r.cluster(doc.Get("cluster"))
	doc.Explain(reasons)
}

func (r *reader) holderOf(kind *source.Field) *draft.Node {
	if kind == nil {
		return nil
	}
	kind.Carry()
	if r.Provider == "" {
		r.Provider = "ssh"
	}
	if kind.Is("controlplane", "init") {
		return r.ControlPlane()
	}
	if !kind.Is("worker", "join") {
		kind.Errorf("is no machine type; the choices are controlplane, worker")
	}
	return r.NewPool("workers", nil)
}

const (
	ownSystem = "it is about Talos itself; Slipway's hosts run Debian or Ubuntu, which you set up"
	kubeProxy = "write it under kubernetes.kubeProxy, as fields of KubeProxyConfiguration"
	coreDNS   = "Slipway runs CoreDNS; its replicas and forwarded domains go under kubernetes.dns"
)

var (
	manifests = source.Needed("save the manifests as files, and list them under addons")
	disks     = source.Needed("format the disk yourself, and name it under mounts")
)

var reasons = source.Reasons{
	// The new cluster makes its own keys, that for Secrets too, and has no API but Kubernetes's.
	"machine.token machine.ca machine.acceptedCAs cluster.id cluster.secret cluster.token cluster.ca cluster.acceptedCAs cluster.aggregatorCA cluster.serviceAccount " +
		"cluster.etcd.ca cluster.secretboxEncryptionSecret cluster.aescbcEncryptionSecret debug persist machine.features machine.certSANs cluster.discovery " +
		"machine.install machine.kubelet.extraMounts machine.kubelet.disableManifestsDirectory machine.kubelet.nodeIP machine.kubelet.clusterDNS cluster.etcd.advertisedSubnets " +
		"cluster.etcd.image cluster.proxy.image cluster.coreDNS.image machine.registries": source.Moot,
	"cluster.inlineManifests cluster.extraManifests cluster.extraManifestHeaders cluster.externalCloudProvider": manifests,
	"machine.install.extensions": source.Needed("name the packages that do the same under packages"),
	"machine.install.extraKernelArgs machine.network machine.time machine.logging machine.systemDiskEncryption machine.sysfs": ownSystem,
	"machine.disks":   disks,
	"cluster.proxy":   kubeProxy,
	"cluster.coreDNS": coreDNS,
}

// scheduling notes where the control plane no longer takes workloads.
func (r *reader) scheduling() {
	if r.usesControlPlane.True() == (len(r.Pools()) == 0) {
		r.usesControlPlane.Carry()
	}
	r.usesControlPlane.Because("workloads run on the control plane exactly as long as there is no pool that takes them")
}

func (r *reader) proxy(proxy *source.Field) {
	if disabled := proxy.Get("disabled"); disabled.True() || proxy.Get("enabled").False() {
		r.noProxy = proxy.Get("disabled", "enabled")
		proxy.Because(source.Moot)
		return
	}
	proxy.Get("disabled", "enabled").Carry()
	settings := r.Spec.At("kubernetes", "kubeProxy")
	settings.Set("mode", draft.Text(proxy.Get("mode")))
	settings.Set("metricsBindAddress", draft.Text(proxy.Get("extraArgs.metrics-bind-address")))
	if strict := proxy.Get("extraArgs.ipvs-strict-arp"); strict != nil {
		settings.At("ipvs").Set("strictARP", strict.True(), strict)
	}
}

func (r *reader) cluster(cluster *source.Field) {
	r.identity(cluster.Get("clusterName"), cluster.Get("controlPlane.endpoint"))
	r.network(cluster.Get("network"))
	for _, component := range []string{"apiServer", "controllerManager", "scheduler"} {
		r.component(component, cluster.Get(component))
	}
	r.proxy(cluster.Get("proxy"))
	r.ControlPlane().At("etcd").SetEach("args", cluster.Get("etcd.extraArgs"))
	r.usesControlPlane = cmp.Or(cluster.Get("allowSchedulingOnControlPlanes", "allowSchedulingOnMasters"), r.usesControlPlane)
	cluster.Get("coreDNS.disabled").CarryIf("false")
	server := cluster.Get("apiServer")
	r.auditPolicy(server.Get("auditPolicy"))
	for _, plugin := range server.Get("admissionControl").Items() {
		r.plugins.Add("plugins", plugin)
	}
	for _, authorizer := range server.Get("authorizationConfig").Items() {
		r.authorizers.Add("authorizers", authorizer)
	}
	server.Get("disablePodSecurityPolicy").CarryIf("true")
}

func (r *reader) identity(name, endpoint *source.Field) {
	if name != nil {
		r.Name(name)
	}
	if address, err := url.Parse(endpoint.Text()); err == nil && strings.Trim(address.Hostname(), "0123456789.") != "" && address.User == nil {
		r.ControlPlane().At("endpoint").Set("name", address.Hostname(), endpoint)
	}
	endpoint.Because(source.Moot)
}

func (r *reader) network(network *source.Field) {
	for field, key := range map[string]string{"podSubnets": "podCIDR", "serviceSubnets": "serviceCIDR"} {
		for _, subnet := range network.Get(field).Items() {
			if !strings.Contains(subnet.Text(), ":") {
				r.Spec.At("kubernetes").Set(key, draft.Text(subnet))
			}
		}
		network.Get(field).Because("Slipway's clusters are on IPv4")
	}
	network.Get("dnsDomain").CarryIf("cluster.local")
	if cni := network.Get("cni.name"); cni.Is("none", "custom") {
		r.OwnPodNetwork(cni)
	}
	network.Get("cni.name").CarryIf("flannel")
	if enforces := network.Get("cni.flannel.kubeNetworkPoliciesEnabled"); enforces.True() {
		r.Platform().Set("networkPolicy", true, enforces)
	}
	network.Explain(source.Reasons{"cni.urls": manifests, "cni.flannel": source.Moot})
}

// version reads it from the tag of one of Kubernetes's own images.
func (r *reader) version(image *source.Field) {
	if image != nil {
		name, _, _ := strings.Cut(image.Text(), "@")
		r.Version(name[strings.LastIndex(name, ":")+1:], image)
	}
}
