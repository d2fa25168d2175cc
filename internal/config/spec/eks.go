package spec

import (
	"slices"

	"slipway/internal/config/problem"
	"slipway/internal/node/revision"
)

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
	for _, field := range plane.Given() {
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
	refuse(plane.Etcd.Args != nil, plane.Etcd.At, "EKS gives no access to etcd; take it away")
	refuse(kubernetes.KubeProxy != nil, kubernetes.At.Field("kubeProxy"), "AWS manages kube-proxy on EKS; take it away")
	refuse(kubernetes.DNS.Replicas != nil || kubernetes.DNS.Forward != nil, kubernetes.DNS.At, "AWS manages CoreDNS on EKS; take it away")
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
