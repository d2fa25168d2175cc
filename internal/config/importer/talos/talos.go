// Package talos reads Talos's machine config, patches of it, and the documents that have taken over parts of it.
package talos

import (
	"net/url"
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
	return doc.Get("machine").Shape() == document.Mapping || doc.Get("cluster").Shape() == document.Mapping
}

type reader struct {
	*draft.Draft
	// holder is the pool that the document is for, or the spec if it is for every node.
	holder *draft.Node
	// authorizers and plugins are gathered into one file each.
	authorizers, plugins *draft.Node
	wantsLogin           bool
}

// Read takes the documents into a draft. Those of a file with a machine.type are for that kind of node; the rest are for all.
func Read(d *draft.Draft, docs []*source.Field) {
	r := &reader{Draft: d, authorizers: draft.Of(draft.Map{}), plugins: draft.Of(draft.Map{})}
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
	if r.wantsLogin && d.Spec.Get("registry", "mirrors") != nil {
		d.Spec.At("registry").Set("credentials", draft.SecretPlaceholder("config.json", "give the logins as a Docker config.json, in this Secret or a secretFile"))
	}
}

func (r *reader) read(doc *source.Field) {
	if doc.Get("kind") != nil {
		r.document(doc)
		return
	}
	doc.Get("version").CarryIf("v1alpha1")
	r.machine(doc.Get("machine"))
	r.cluster(doc.Get("cluster"))
	doc.Explain(reasons)
}

func (r *reader) holderOf(kind *source.Field) *draft.Node {
	if kind == nil {
		return nil
	}
	if kind.Carry(); r.Provider == "" {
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
	oldKey        = "it is a key or an identity of the old cluster; the new one makes its own"
	encryptionKey = "it holds a key; to encrypt Secrets, declare a file under apiServer.files with flag: encryption-provider-config"
	manifests     = "save the manifests as files, and list them under addons"
	ownSystem     = "it is about Talos itself; Slipway's hosts run Debian or Ubuntu, which you set up"
	kubeProxy     = "write it under kubernetes.kubeProxy, as fields of KubeProxyConfiguration"
	coreDNS       = "Slipway runs CoreDNS; its replicas and forwarded domains go under kubernetes.dns"
)

var reasons = source.Reasons{
	"machine.token machine.ca machine.acceptedCAs cluster.id cluster.secret cluster.token cluster.ca cluster.acceptedCAs cluster.aggregatorCA cluster.serviceAccount cluster.etcd.ca": oldKey,

	"cluster.secretboxEncryptionSecret cluster.aescbcEncryptionSecret":            encryptionKey,
	"cluster.inlineManifests cluster.extraManifests cluster.extraManifestHeaders": manifests,

	"cluster.etcd":    "set etcd's flags under controlPlane.etcd.args",
	"cluster.proxy":   kubeProxy,
	"cluster.coreDNS": coreDNS,

	"debug persist machine.install machine.features machine.network machine.disks machine.time machine.certSANs machine.kernel machine.udev machine.logging " +
		"machine.systemDiskEncryption machine.sysfs cluster.discovery": ownSystem,
	"machine.kubelet.extraMounts": "kubelet runs on the host, and sees all of it",
}

func (r *reader) cluster(cluster *source.Field) {
	r.identity(cluster.Get("clusterName"), cluster.Get("controlPlane.endpoint"))
	r.network(cluster.Get("network"))
	for _, component := range []string{"apiServer", "controllerManager", "scheduler"} {
		r.component(component, cluster.Get(component))
	}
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
	endpoint.Because("it is the old cluster's address")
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
	network.Get("cni.name").CarryIf("flannel")
	network.Get("cni").Because("the built-in pod network, which has no NetworkPolicy, takes its place; for another, set kubernetes.cni: none and put it under addons")
}

// version reads it from the tag of one of Kubernetes's own images.
func (r *reader) version(image *source.Field) {
	if image != nil {
		name, _, _ := strings.Cut(image.Text(), "@")
		r.Version(name[strings.LastIndex(name, ":")+1:], image)
	}
}
