package spec

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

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
		refuse(!slices.Contains([]string{"subnetIDs", "securityGroupIDs", "zones", "kmsKey"}, field), plane.At.Field(field), noMachines)
	}
	refuse(plane.Labels != nil, plane.At.Field("labels"), noMachines)
	refuse(plane.DrainTimeout != 0, plane.At.Field("drainTimeout"), noMachines)
	refuse(revision.Hash(plane.Node) != revision.Hash(Node{}), plane.At.Field("node"), noMachines)
	refuse(plane.Endpoint.Name != "" || plane.Endpoint.ExtraSANs != nil, plane.Endpoint.At,
		"EKS has a certificate for its own name only; take name and extraSANs away")
	refuse(s.Backup != nil, s.At.Field("backup"), "EKS gives no access to etcd; back objects up with AWS Backup or Velero")
	kubernetes := s.Kubernetes
	refuse(kubernetes.PodCIDR != DefaultPodCIDR, kubernetes.At.Field("podCIDR"), "pods on EKS have addresses of the VPC; size network.cidr")
	refuse(kubernetes.CNI == "none", kubernetes.At.Field("cni"), "EKS comes with the VPC CNI; chain another to it under addons")
	refuse(kubernetes.CertificateLifetime != 0, kubernetes.At.Field("certificateLifetime"), "AWS issues the certificates of EKS; take it away")
	refuse(plane.Etcd.Args != nil || plane.Etcd.Version != "", plane.Etcd.At, "EKS gives no access to etcd; take it away")
	refuse(kubernetes.KubeProxy != nil, kubernetes.At.Field("kubeProxy"), "AWS manages kube-proxy on EKS; take it away")
	refuse(kubernetes.DNS.Replicas != nil || kubernetes.DNS.Forward != nil, kubernetes.DNS.At, "AWS manages CoreDNS on EKS; take it away")
	refuse(kubernetes.Version != "" && kubernetes.Wanted().Patch > 0, kubernetes.At.Field("version"), "AWS chooses the patch on EKS; name the minor alone")
	for i := range plane.Logs {
		checkChoice(&plane.Logs[i], plane.At.Field("logs").Item(i), problems, EKSLogs...)
	}
	s.checkEKSRanges(problems)
	if len(s.Pools) == 0 {
		problems.Errorf(s.At.Field("pools"), "EKS runs no pod without a pool; add one")
	}
	if network := s.Provider.EKS.Network; len(network.Zones) == 1 || len(network.SubnetIDs) == 1 || len(plane.Zones) == 1 || len(plane.SubnetIDs) == 1 {
		problems.Errorf(network.At, "EKS needs subnets in two zones at least")
	}
}

// EKSLogs are those that its control plane can send.
var EKSLogs = []string{"api", "audit", "authenticator", "controllerManager", "scheduler"}

// PrivateRanges are those of RFC 1918.
var PrivateRanges = []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"}

// IsPrivateRange reports whether a range lies within one that the internet does not route.
func IsPrivateRange(text string) bool {
	return liesWithin(text, "100.64.0.0/10") || liesWithin(text, PrivateRanges...)
}

func liesWithin(text string, ranges ...string) bool {
	prefix, err := netip.ParsePrefix(text)
	return err == nil && slices.ContainsFunc(ranges, func(each string) bool {
		outer := netip.MustParsePrefix(each)
		return outer.Contains(prefix.Addr()) && prefix.Bits() >= outer.Bits()
	})
}

func (s *ClusterSpec) checkEKSRanges(problems *problem.List) {
	if services, err := netip.ParsePrefix(s.Kubernetes.ServiceCIDR); err == nil &&
		(services.Bits() < 12 || services.Bits() > 24 || !liesWithin(services.String(), PrivateRanges...)) {
		problems.Errorf(s.Kubernetes.At.Field("serviceCIDR"), "must be a private range from /12 to /24 on EKS, within one of %s",
			strings.Join(PrivateRanges, ", "))
	}
	network := s.Provider.EKS.Network
	if len(network.APIAccess) > 0 && !s.IsPrivate() && !slices.ContainsFunc(network.APIAccess, func(text string) bool { return !IsPrivateRange(text) }) {
		problems.Errorf(network.At.Field("apiAccess"),
			"has only private ranges, which EKS's public endpoint refuses; add a public one, or set controlPlane.endpoint.internal")
	}
}

// EKSAddon is an add-on that EKS manages.
type EKSAddon struct {
	Version string         `json:"version,omitempty" doc:"Such as v2.1.0-eksbuild.1. Default: EKS's default for the cluster's minor, kept until the next minor."`
	Values  map[string]any `json:"values,omitempty" doc:"Its configuration values. They show in plans and templates."`
}

// PodIdentityAgent is the add-on by which pods on EKS get their roles.
const PodIdentityAgent = "eks-pod-identity-agent"

var eksAddonName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,99}$`)

func (s *ClusterSpec) checkEKSAddon(addon Addon, problems *problem.List) {
	switch {
	case s.Provider.EKS == nil:
		problems.Errorf(addon.At.Field("eks"), "is for the eks provider; use the add-on's chart, under helm")
	case !eksAddonName.MatchString(addon.Name):
		problems.Errorf(addon.At.Field("name"), "%q is not the name of an add-on of EKS; aws eks describe-addon-versions lists them", addon.Name)
	case addon.Name == PodIdentityAgent:
		problems.Errorf(addon.At.Field("name"), "comes with the first of workloadRoles; remove it")
	case addon.Timeout != 0 || addon.Wait != nil:
		problems.Errorf(addon.At, "is waited for by CloudFormation; remove timeout and wait")
	}
}

// checkAccessEntry refuses what EKS would, half way through an apply.
func (m *IdentityMapping) checkAccessEntry(problems *problem.List) {
	const advice = "; use another, or backendMode EKSConfigMap"
	if strings.Contains(m.ARN, ":role/AWSReservedSSO_") {
		problems.Warnf(m.At.Field("arn"), "EKS refuses an SSO role without its path as an access entry; write the ARN that IAM shows, or use backendMode EKSConfigMap")
	}
	if hasAnyPrefix(m.Username, "system:", "eks:", "aws:", "amazon:", "iam:") {
		problems.Errorf(m.At.Field("username"), "starts with a prefix that access entries keep for AWS"+advice)
	}
	if before, _, hasSession := strings.Cut(m.Username, "{{SessionName"); hasSession && !strings.Contains(before, ":") {
		problems.Errorf(m.At.Field("username"), "needs a colon before the session's name in an access entry, as in admin:{{SessionName}}"+advice)
	}
	for i, group := range m.Groups {
		if group != "system:masters" && hasAnyPrefix(group, "system:", "eks:") {
			problems.Errorf(m.At.Field("groups").Item(i), "an access entry has no system group but system:masters"+advice)
		}
	}
}
