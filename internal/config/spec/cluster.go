// Package spec holds the types of Slipway's input, and loads and checks it.
// The schema and the reference page are generated from the doc tags.
package spec

import (
	"regexp"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/node/versions"
)

// APIVersion is the version of Slipway's own documents.
const APIVersion = "slipway/v1"

// Cluster is the document that describes a cluster.
type Cluster struct {
	At         problem.Place `json:"-"`
	APIVersion string        `json:"apiVersion" jsonschema:"enum=slipway/v1" doc:"Always slipway/v1."`
	Kind       string        `json:"kind" jsonschema:"enum=Cluster" doc:"Always Cluster."`
	Metadata   Metadata      `json:"metadata" doc:"The cluster's name."`
	Spec       ClusterSpec   `json:"spec,omitzero" doc:"Left out: one local node that also runs workloads."`
}

// Metadata names a document.
type Metadata struct {
	At   problem.Place `json:"-"`
	Name string        `json:"name" doc:"Lower-case letters, digits and dashes; at most 30 characters."`
}

// ClusterSpec is all that a cluster should be.
type ClusterSpec struct {
	At problem.Place `json:"-"`
	// portable holds the paths from before the first WithPaths.
	portable map[string]string
	// Defaults is the set that the cluster was created with. The state holds it, and no file names it.
	Defaults           versions.Defaults `json:"-"`
	State              string            `json:"state,omitempty" doc:"A directory, or s3://BUCKET/PATH, that holds the state in a folder named after the cluster. Default: $SLIPWAY_HOME. aws and eks need S3."`
	DeletionProtection bool              `json:"deletionProtection,omitempty" doc:"delete refuses while the last applied spec has this."`
	Provider           Provider          `json:"provider,omitzero" doc:"Where the machines come from. Default: local."`
	Kubernetes         Kubernetes        `json:"kubernetes,omitzero" doc:"The version, the address ranges, the proxy and DNS."`
	Registry           Registry          `json:"registry,omitzero" doc:"A private registry for every image."`
	Artifacts          Artifacts         `json:"artifacts,omitzero" doc:"Where programs and images come from. Default: $SLIPWAY_BUNDLE, else upstream."`
	Authentication     Authentication    `json:"authentication,omitzero" doc:"How people sign in, besides by certificate."`
	Security           Security          `json:"security,omitzero" doc:"Hardening, and the encryption of Secrets and of the cluster's keys."`
	Autoscaler         Autoscaler        `json:"autoscaler,omitzero" doc:"cluster-autoscaler, on aws and eks."`
	Platform           Platform          `json:"platform,omitzero" doc:"What workloads expect of a cluster. Each part is off unless named."`
	WorkloadRoles      []WorkloadRole    `json:"workloadRoles,omitempty" doc:"On aws and eks: AWS roles for pods."`
	Addons             []Addon           `json:"addons,omitempty" doc:"Kubernetes objects that are applied to the cluster, and pruned when they leave the spec."`
	Backup             *Backup           `json:"backup,omitempty" doc:"Encrypted backups that each control-plane node writes to /var/backups/slipway, and copies to another node or to S3."`
	Monitoring         *Monitoring       `json:"monitoring,omitempty" doc:"true, or settings: each node's agent serves Prometheus metrics."`
	ControlPlane       ControlPlane      `json:"controlPlane,omitzero" doc:"The pool named control-plane."`
	Node               Node              `json:"node,omitzero" doc:"What every node gets. A pool's entry of the same name or path wins."`
	Pools              []Pool            `json:"pools,omitempty" doc:"The worker pools."`
}

// Artifacts says where programs and images come from.
type Artifacts struct {
	At     problem.Place `json:"-"`
	Bundle string        `json:"bundle,omitempty" doc:"A directory or tar made by slipway bundle create."`
	Mirror string        `json:"mirror,omitempty" doc:"The http or https address at which a bundle's directory is served."`
}

// Snippet is a named node block that many pools can use.
type Snippet struct {
	At         problem.Place `json:"-"`
	APIVersion string        `json:"apiVersion" jsonschema:"enum=slipway/v1" doc:"Always slipway/v1."`
	Kind       string        `json:"kind" jsonschema:"enum=Snippet" doc:"Always Snippet."`
	Metadata   Metadata      `json:"metadata" doc:"The name by which snippets lists refer to it."`
	Spec       Node          `json:"spec,omitzero" doc:"A node block."`
}

func (c *Cluster) check(problems *problem.List) {
	checkName(c.Metadata.Name, c.Metadata.At.Field("name"), problems)
	s := &c.Spec
	s.Defaults = versions.NewestDefaults
	checkState(s, problems)
	s.Provider.check(problems)
	s.Kubernetes.check(problems)
	s.Registry.check(problems)
	s.Artifacts.check(problems)
	if s.Authentication.AWS != nil {
		s.fitSignIn(c.Metadata.Name, problems)
		s.Authentication.AWS.check(c.Metadata.Name, problems)
	}
	s.ControlPlane.check(problems)
	s.Node.check(problems)
	s.checkAddons(problems)
	s.checkPlatform(problems)
	s.checkSecurity(problems)
	s.checkMonitoring(problems)
	pools := newUnique("pool", problems)
	for i := range s.Pools {
		s.Pools[i].check(problems)
		pools.add(s.Pools[i].Name, s.Pools[i].At.Field("name"))
	}
	if s.Backup != nil {
		s.checkBackup(problems)
	}
	s.checkHosts(problems)
	s.checkCloud(problems)
	s.checkNodeAddresses(problems)
	s.checkSize(c.Metadata.Name, problems)
}

var hasScheme = regexp.MustCompile(`^[a-z0-9]+://`)

func checkState(s *ClusterSpec, problems *problem.List) {
	switch _, err := awsname.ParseFolder(s.State, ""); {
	case awsname.IsAddress(s.State) && err != nil:
		problems.Errorf(s.At.Field("state"), "%v", err)
	case awsname.IsAddress(s.State):
	case s.Provider.Cloud() != nil:
		problems.Errorf(s.At.Field("state"), "must be in S3 on %s, since nodes boot from it; write it like s3://acme-slipway", s.Provider.Name())
	case hasScheme.MatchString(s.State):
		problems.Errorf(s.At.Field("state"), "must be a directory, or an address like s3://acme-slipway")
	}
}

// Folder returns the cluster's place in S3, on aws and eks.
func (c *Cluster) Folder() awsname.Folder {
	folder, _ := awsname.ParseFolder(c.Spec.State, c.Spec.Provider.Cloud().Region) // Checked on loading.
	return folder.Sub(c.Metadata.Name)
}

func (a Artifacts) check(problems *problem.List) {
	if a.Bundle != "" && a.Mirror != "" {
		problems.Errorf(a.At, "has both bundle and mirror; keep one")
	}
	if a.Mirror != "" {
		checkURL(a.Mirror, a.At.Field("mirror"), problems)
	}
}

func (s *ClusterSpec) checkSize(cluster string, problems *problem.List) {
	const longestNodeName, mostLocalNodes = 63, 200
	total := 0
	for _, pool := range s.AllPools() {
		total += pool.Most()
		if len(cluster+"-"+pool.Name+"-000") > longestNodeName && s.Provider.Cloud() == nil {
			problems.Errorf(pool.At.Field("name"), "makes node names longer than %d characters; shorten it or the cluster's name", longestNodeName)
		}
	}
	if capacity, known := s.Kubernetes.nodeCapacity(); known && total > capacity && s.Provider.EKS == nil {
		problems.Errorf(s.Kubernetes.At.Field("podCIDR"), "has room for %d nodes, but the cluster has %d; use a wider range", capacity, total)
	}
	if s.Provider.Local != nil && total > mostLocalNodes {
		problems.Errorf(s.At.Field("pools"), "have %d nodes, but a local cluster has room for %d", total, mostLocalNodes)
	}
}
