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
	return doc.Get("apiVersion") == nil && doc.Get("spec").Shape() == document.Mapping && doc.Get("spec").Get("hooks", "fileAssets", "additionalUserData", "assets", "authentication",
		"kubeAPIServer", "kubeControllerManager", "kubeScheduler", "kubelet", "clusterAutoscaler", "containerd", "sysctlParameters", "additionalPolicies", "kubernetesVersion") != nil
}

type reader struct {
	*draft.Draft
	name string
	// subnets are the cluster's, by name.
	subnets map[string]*source.Field
	// workers are the pools that InstanceGroups became.
	workers []*draft.Node
}

// Read takes the documents into a draft.
func Read(d *draft.Draft, docs []*source.Field) {
	r := &reader{Draft: d, subnets: map[string]*source.Field{}}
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
		}
	}
}

func (r *reader) provider(cloud *source.Field) {
	r.Provider = "aws"
	if cloud.Shape() == document.Mapping && cloud.Get("aws") != nil {
		cloud.Because("Slipway installs and configures the parts for AWS itself")
	} else if cloud.CarryIf("aws"); cloud != nil && !cloud.Is("aws") {
		r.Provider = "ssh"
		cloud.Because("Slipway makes machines on AWS only, so the spec is for SSH hosts")
	}
}

func (r *reader) cluster(spec *source.Field) {
	if version := spec.Get("kubernetesVersion"); version != nil {
		r.Version(version.Text()[strings.LastIndex(version.Text(), "/")+1:], version)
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
	for _, pool := range r.workers {
		if pool.Get("rollout", "maxUnavailable") == nil {
			pool.At("rollout").Set("maxUnavailable", draft.Text(spec.Get("rollingUpdate.maxUnavailable")))
		}
	}
	spec.Get("authorization.rbac").Carry()
	spec.Get("containerRuntime").CarryIf("containerd")
	spec.Get("clusterDNSDomain").CarryIf("cluster.local")
	spec.Get("kubeProxy.enabled").CarryIf("true")
	spec.Explain(clusterReasons)
}

var clusterReasons = source.Reasons{
	"configBase configStore keyStore secretStore channel target": "it is kOps's own; Slipway's state is under state",
	"etcdClusters": "Slipway runs one etcd on the control plane; set its flags under controlPlane.etcd.args, and snapshots under backup",
	"addons certManager awsLoadBalancerController nodeProblemDetector snapshotController externalDNS": "" +
		"it is an add-on of kOps; put its manifests under addons",
	"cloudConfig cloudControllerManager": "Slipway installs and configures the parts for AWS itself",
	"iam":                                "Slipway makes each pool's role; add rights under the pool's iam",
	"serviceAccountIssuerDiscovery serviceOIDCProvider podIdentityWebhook": "Slipway sets these up for the first of workloadRoles",
	"metricsServer karpenter":            "turn it on under platform",
	"nodeTerminationHandler":             "Slipway's agent drains a node that AWS is about to take away",
	"authorization":                      "Slipway always authorizes by Node and RBAC",
	"sshAccess sshKeyName":               "Slipway has its own SSH key, and reaches nodes through an Instance Connect Endpoint",
	"encryptionConfig":                   "the keys are in kOps's secret store; declare a file under apiServer.files with flag: encryption-provider-config",
	"containerd docker containerRuntime": "Slipway installs containerd; put its settings in a file in /etc/containerd/conf.d",
	"kubeProxy":                          "write it under kubernetes.kubeProxy, as fields of KubeProxyConfiguration",
	"kubeDNS":                            "Slipway runs CoreDNS; its replicas and forwarded domains go under kubernetes.dns",
	"assets.fileRepository":              "it has kOps's files; serve a Slipway bundle, and name it in artifacts.mirror",
}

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
		documents := []*source.Field{policies}
		if policies.Shape() == document.Single {
			documents = policies.Embedded()
		}
		for _, pool := range r.withRole(policies.Name()) {
			for _, policy := range documents {
				pool.Policy(policy)
			}
		}
	}
	for _, arns := range spec.Get("externalPolicies").Entries() {
		for _, pool := range r.withRole(arns.Name()) {
			pool.At("iam").AddEach("policyARNs", arns)
		}
	}
}
