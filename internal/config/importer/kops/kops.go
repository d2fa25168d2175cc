// Package kops reads kOps's Cluster and InstanceGroups, v1alpha2 and v1alpha3, and bare pieces of their specs.
package kops

import (
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/importer/awsauth"
	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
)

// Knows reports whether a document is kOps's.
func Knows(doc *source.Field) bool {
	if kind := doc.Get("kind"); kind != nil {
		return kind.Is("Cluster", "InstanceGroup") && doc.InGroup("kops", "kops.k8s.io")
	}
	return doc.Get("apiVersion") == nil && doc.Get("spec").Shape() == document.Mapping &&
		doc.Get("spec").Get("hooks", "fileAssets", "additionalUserData", "assets", "authentication",
			"kubeAPIServer", "kubeControllerManager", "kubeScheduler", "kubelet", "clusterAutoscaler", "containerd", "sysctlParameters", "additionalPolicies",
			"kubernetesVersion") != nil
}

type reader struct {
	*draft.Draft
	name string
	// subnets are the cluster's, by name.
	subnets map[string]*source.Field
	// workers are the pools that InstanceGroups became.
	workers []*draft.Node
	// minor is that of the source's Kubernetes; 0 if it names none.
	minor int
	// charts holds the field that asks for each add-on that needs no values.
	charts map[string]*source.Field
}

// Read takes the documents into a draft.
func Read(d *draft.Draft, docs []*source.Field) {
	r := &reader{Draft: d, subnets: map[string]*source.Field{}, charts: map[string]*source.Field{}}
	var specs, groups []*source.Field
	for _, doc := range docs {
		if doc.Get("kind").Is("InstanceGroup") {
			groups = append(groups, doc)
			continue
		}
		specs = append(specs, doc.Get("spec"))
		if doc.Get("kind") != nil {
			d.Claim(doc)
			d.Name(doc.Get("metadata.name"))
			r.name = doc.Get("metadata.name").Text()
			r.provider(doc.Get("spec.cloudProvider"))
			r.unasked(doc.Get("spec"))
		}
	}
	if d.Provider == "" && groups != nil {
		d.Provider = "aws"
	}
	for _, spec := range specs {
		r.network(spec)
	}
	pools := r.groups(groups)
	// A group's own entries come last, since they win over the cluster's.
	for _, spec := range specs {
		r.cluster(spec)
	}
	for i, group := range groups {
		if pools[i] != nil {
			r.node(group.Get("spec"), func(*source.Field) []*draft.Node { return pools[i : i+1] })
			pools[i].Kubelet(group.Get("spec.kubelet"))
			r.metadata(pools[i], group.Get("spec.instanceMetadata"))
		}
	}
}

func (r *reader) provider(cloud *source.Field) {
	r.Provider = "aws"
	switch {
	case cloud == nil || cloud.Is("aws"):
		cloud.Carry()
	case cloud.Shape() == document.Mapping && cloud.Get("aws") != nil:
		cloud.Because(partsForAWS)
		cloud.Get("aws").MootIfEmpty()
	default:
		r.Provider = "ssh"
		cloud.Because("Slipway makes machines on AWS only, so the spec is for SSH hosts")
	}
}

const partsForAWS = "Slipway configures the parts for AWS itself"

// unasked adds what kOps gives a whole cluster by default.
func (r *reader) unasked(spec *source.Field) {
	if r.Provider == "aws" {
		r.storage(spec)
	}
}

func (r *reader) cluster(spec *source.Field) {
	if version := spec.Get("kubernetesVersion"); version != nil {
		r.minor = r.Version(version.Text()[strings.LastIndex(version.Text(), "/")+1:], version)
	}
	r.assets(spec.Get("assets"))
	for _, mirror := range spec.Get("containerd.registryMirrors").Entries() {
		for _, address := range mirror.Items() {
			r.Mirror(mirror.Name(), draft.Text(address))
		}
	}
	r.signIn(spec.Get("authentication.aws"))
	r.autoscaler(spec.Get("clusterAutoscaler"))
	r.components(spec)
	r.node(spec, r.byRoles)
	r.Spec.Kubelet(spec.Get("kubelet"))
	r.ControlPlane().Kubelet(spec.Get("controlPlaneKubelet", "masterKubelet"))
	r.proxy(spec.Get("egressProxy", "networking.egressProxy"))
	r.rights(spec)
	r.addons(spec)
	r.kubeProxy(spec.Get("kubeProxy"))
	r.dns(spec.Get("kubeDNS"))
	r.etcd(spec.Get("etcdClusters"))
	for _, pool := range r.workers {
		rollout(pool, spec.Get("rollingUpdate"))
	}
	if encrypts := spec.Get("encryptionConfig"); encrypts.True() {
		r.Spec.At("security").Set("encryptSecrets", true, encrypts)
	}
	spec.Get("authorization.rbac").Carry()
	spec.Get("containerRuntime").CarryIf("containerd")
	spec.Get("clusterDNSDomain").CarryIf("cluster.local")
	spec.Get("containerd.nvidiaGPU.enabled").MootIf("false")
	spec.Explain(clusterReasons)
}

var clusterReasons = source.Reasons{
	"configBase configStore keyStore secretStore channel target encryptionConfig useHostCertificates nodeAuthorization gossipConfig dnsControllerGossipConfig " +
		"podIdentityWebhook cloudControllerManager containerd.version containerd.runc containerd.logLevel containerd.packages ntp": source.Moot,
	"addons":      source.Needed("it is a channel of kOps; put its manifests under addons"),
	"externalDns": "Slipway does not run kOps's dns-controller; for the records of Services and Ingresses, add external-dns under addons",
	"cloudConfig": partsForAWS,
	"serviceAccountIssuerDiscovery serviceOIDCProvider": "the new cluster has an issuer of its own; a role that was made elsewhere must trust that, and be listed under workloadRoles",
	"authorization":                      "Slipway always authorizes by Node and RBAC",
	"sshAccess sshKeyName":               "no SSH port is open to you; slipway exec reaches a node",
	"nodePortAccess":                     source.Needed("open the ports in a security group of your own, and name that in the pools' securityGroupIDs"),
	"updatePolicy":                       "nodes take the system's updates with slipway node update",
	"containerd docker containerRuntime": "Slipway installs containerd; put its settings in a file in /etc/containerd/conf.d",
	"containerd.nvidiaGPU":               source.Needed(noGPUDriver),
	"assets.fileRepository":              "it has kOps's files; serve a Slipway bundle, and name it in artifacts.mirror",
}

const noGPUDriver = "on aws Slipway installs no GPU driver; add NVIDIA's operator under addons"

func (r *reader) assets(assets *source.Field) {
	if registry := assets.Get("containerRegistry"); registry != nil {
		r.Spec.At("registry").Set("url", draft.Text(registry).Noted("fill the registry with slipway images mirror"))
		r.Spec.At("registry").Set("layout", "flat")
		assets.Get("containerProxy").Because("containerRegistry takes its place")
	} else {
		r.Spec.At("registry").Set("url", draft.Text(assets.Get("containerProxy")))
	}
}

func (r *reader) signIn(aws *source.Field) {
	if aws == nil {
		return
	}
	if len(aws.Entries()) == 0 {
		r.Spec.At("authentication").Set("aws", aws)
		aws.Notef("the mappings are elsewhere; import the authenticator's ConfigMap along with this file")
	}
	awsauth.Configure(r.Draft, aws.Get("clusterID"), aws.Get("backendMode"))
	awsauth.AddAll(r.Draft, aws.Get("identityMappings"))
	r.Spec.At("authentication", "aws").Set("image", draft.Text(aws.Get("image")))
}

// rights reads the policies that kOps adds to the role of each kind of machine.
func (r *reader) rights(spec *source.Field) {
	for _, policies := range spec.Get("additionalPolicies").Entries() {
		rights := draft.Of(draft.Map{})
		rights.Statements(policies)
		for _, pool := range r.withRole(policies.Name()) {
			for _, statement := range rights.Get("statements").Items() {
				pool.At("iam").Add("statements", statement.Copy())
			}
		}
	}
	for _, arns := range spec.Get("externalPolicies").Entries() {
		for _, pool := range r.withRole(arns.Name()) {
			pool.At("iam").AddEach("policyARNs", arns)
		}
	}
	iam := spec.Get("iam")
	for _, account := range iam.Get("serviceAccountExternalPermissions").Items() {
		role := r.WorkloadRole(account.Get("namespace").Text(), account.Get("name").Text(), account.Get("namespace"), account.Get("name"))
		role.AddEach("policyARNs", account.Get("aws.policyARNs"))
		role.Statements(account.Get("aws.inlinePolicy"))
	}
	r.Cloud().Set("permissionsBoundary", draft.Text(iam.Get("permissionsBoundary")))
	iam.Get("legacy").MootIf("false")
	iam.Explain(source.Reasons{"allowContainerRegistry useServiceAccountExternalPermissions": source.Moot,
		"legacy": "nodes get only the rights that they need; add others under each pool's iam"})
}
