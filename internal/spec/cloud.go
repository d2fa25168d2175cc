package spec

import (
	"cmp"
	"slices"

	"slipway/internal/problem"
	"slipway/internal/revision"
)

// checkCloud holds the fields that are for aws and eks against the provider.
func (s *ClusterSpec) checkCloud(problems *problem.List) {
	cloud := s.Provider.Cloud()
	if cloud == nil {
		s.refuseCloudFields(problems)
		return
	}
	s.Autoscaler.check(problems)
	s.ControlPlane.Machines.check(s.ControlPlane.At, s.Provider, problems)
	if s.ControlPlane.Spot {
		problems.Errorf(s.ControlPlane.At.Field("spot"), "would let AWS take etcd's machines away; use it for pools only")
	}
	for _, pool := range s.Pools {
		pool.Machines.check(pool.At, s.Provider, problems)
		if pool.Karpenter && pool.TargetGroupARNs != nil {
			problems.Errorf(pool.At.Field("targetGroupARNs"), "Karpenter adds no instance to a target group; use a pool without karpenter")
		}
	}
	if cloud.Network.Topology == Isolated && s.Registry.URL == "" {
		problems.Errorf(cloud.Network.At.Field("topology"), "isolated nodes reach no public registry; set registry.url, and fill it with slipway images mirror")
	}
	if s.Provider.EKS != nil {
		s.checkEKS(problems)
	}
}

func (s *ClusterSpec) refuseCloudFields(problems *problem.List) {
	refuse := func(at problem.Place, advice string) {
		problems.Errorf(at, "is for the aws and eks providers%s", advice)
	}
	for _, pool := range s.AllPools() {
		for _, field := range pool.given() {
			refuse(pool.At.Field(field), "")
		}
		if pool.Max != nil {
			refuse(pool.At.Field("max"), "; "+s.Provider.Name()+" pools have a fixed size")
		}
		if pool.Karpenter {
			refuse(pool.At.Field("karpenter"), "")
		}
	}
	if a := s.Autoscaler; (a.Enabled != nil && *a.Enabled) || a.Registry+a.Image != "" || a.Args != nil {
		refuse(a.At, "")
	}
	if endpoint := s.ControlPlane.Endpoint; endpoint.Internal {
		refuse(endpoint.At.Field("internal"), "")
	}
}

// fitSignIn gives IAM sign-in the defaults of its provider.
func (s *ClusterSpec) fitSignIn(cluster string, problems *problem.List) {
	signIn := s.Authentication.AWS
	if cloud := s.Provider.Cloud(); cloud != nil {
		// Without a way out, only the region's own STS can be reached.
		signIn.Region = cmp.Or(signIn.Region, cloud.Region)
	}
	if signIn.hosted = s.Provider.EKS != nil; !signIn.hosted {
		return
	}
	if signIn.Image != "" {
		problems.Errorf(signIn.At.Field("image"), "AWS runs the authenticator on eks; take it away, or use the aws provider")
	}
	if signIn.ClusterID != "" && signIn.ClusterID != cluster {
		problems.Errorf(signIn.At.Field("clusterID"), "is always the cluster's name on eks; take it away")
	}
}

// checkEKS refuses what only a control plane of one's own can do.
func (s *ClusterSpec) checkEKS(problems *problem.List) {
	plane := &s.ControlPlane
	refuse := func(given bool, at problem.Place, why string) {
		if given {
			problems.Errorf(at, "%s, or use the aws provider", why)
		}
	}
	const noMachines = "EKS has no control-plane machines of yours; put it on a pool"
	refuse(plane.Count != nil, plane.At.Field("count"), "AWS sizes the control plane of EKS; take it away")
	for _, component := range plane.Components() {
		refuse(component.Args != nil, component.At.Field("args"), "EKS takes no flags; take them away")
		refuse(component.Files != nil, component.At.Field("files"), "EKS takes no files; put an admission webhook under addons")
		refuse(component.ExtraVolumes != nil, component.At.Field("extraVolumes"), "EKS takes no volumes; take them away")
	}
	for _, field := range plane.given() {
		refuse(!slices.Contains([]string{"subnetIDs", "securityGroupIDs", "zones"}, field), plane.At.Field(field), noMachines)
	}
	refuse(plane.Labels != nil, plane.At.Field("labels"), noMachines)
	refuse(plane.DrainTimeout != 0, plane.At.Field("drainTimeout"), noMachines)
	refuse(revision.Hash(plane.Node) != revision.Hash(Node{}), plane.At.Field("node"), noMachines)
	refuse(plane.Endpoint.Name != "" || plane.Endpoint.ExtraSANs != nil, plane.Endpoint.At, "EKS has a certificate for its own name only; take name and extraSANs away")
	refuse(s.Backup != nil, s.At.Field("backup"), "EKS gives no access to etcd; back objects up with AWS Backup or Velero")
	kubernetes := s.Kubernetes
	refuse(kubernetes.PodCIDR != DefaultPodCIDR, kubernetes.At.Field("podCIDR"), "pods on EKS have addresses of the VPC; size network.cidr")
	refuse(kubernetes.CNI == "none", kubernetes.At.Field("cni"), "EKS comes with the VPC CNI; chain another to it under addons")
	refuse(kubernetes.CertificateLifetime != 0, kubernetes.At.Field("certificateLifetime"), "AWS issues the certificates of EKS; take it away")
	refuse(kubernetes.Version != "" && kubernetes.Wanted().Patch > 0, kubernetes.At.Field("version"), "AWS chooses the patch on EKS; name the minor alone")
	if len(s.Pools) == 0 {
		problems.Errorf(s.At.Field("pools"), "EKS runs no pod without a pool; add one")
	}
	if network := s.Provider.EKS.Network; len(network.Zones) == 1 || len(network.SubnetIDs) == 1 || len(plane.Zones) == 1 || len(plane.SubnetIDs) == 1 {
		problems.Errorf(network.At, "EKS needs subnets in two zones at least")
	}
}

// checkAccessEntry refuses what EKS would, half way through an apply.
func (m *IdentityMapping) checkAccessEntry(problems *problem.List) {
	const advice = "; use another, or backendMode EKSConfigMap"
	if hasAnyPrefix(m.Username, "system:", "eks:", "aws:", "amazon:", "iam:") {
		problems.Errorf(m.At.Field("username"), "starts with a prefix that access entries keep for AWS"+advice)
	}
	for i, group := range m.Groups {
		if group != "system:masters" && hasAnyPrefix(group, "system:", "eks:") {
			problems.Errorf(m.At.Field("groups").Item(i), "an access entry has no system group but system:masters"+advice)
		}
	}
}
