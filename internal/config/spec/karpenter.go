package spec

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
	"k8s.io/apimachinery/pkg/api/resource"

	"slipway/internal/config/problem"
)

// Karpenter is the settings of its controller, which comes from upstream's chart.
type Karpenter struct {
	At problem.Place `json:"-"`
	Switch
	Chart   string         `json:"chart,omitempty" doc:"Another copy of the chart: a path, or oci://REGISTRY/PATH."`
	Version Text           `json:"version,omitempty" doc:"The chart's version, 1.11.0 or later. Default: 1.14.1."`
	Values  map[string]any `json:"values,omitempty" doc:"The chart's values, over Slipway's."`
}

// KarpenterAddon is the name of the controller's release, and of its service account in kube-system.
const KarpenterAddon = "karpenter"

// Helm returns the controller's chart, with the user's values only.
func (k *Karpenter) Helm() *Helm {
	helm := &Helm{At: k.At, Chart: cmp.Or(k.Chart, OCIScheme+"public.ecr.aws/karpenter/karpenter"), Version: k.Version, Namespace: DefaultNamespace,
		Values: k.Values}
	if !helm.IsLocal() {
		helm.Version = cmp.Or(helm.Version, "1.14.1")
	}
	return helm
}

func (s *ClusterSpec) checkKarpenter(problems *problem.List) {
	k := s.Platform.Karpenter
	k.At = s.Platform.At.Field("karpenter")
	k.Helm().check(problems)
	if version := "v" + strings.TrimPrefix(string(k.Version), "v"); semver.IsValid(version) && semver.Compare(version, "v1.11.0") < 0 {
		problems.Errorf(k.At.Field("version"), "does not keep to a pool's max; use 1.11.0 or later")
	}
	if i := slices.IndexFunc(s.Addons, func(a Addon) bool { return a.Name == KarpenterAddon }); i >= 0 {
		problems.Errorf(s.Addons[i].At, "is what platform.karpenter installs; remove it, and move its values there")
	}
	if s.Provider.EKS != nil && s.FixedNodes() == 0 {
		problems.Errorf(k.At, "has no node to run on; give one pool without karpenter a count or a min")
	}
}

// FixedNodes is the least number of nodes that the cluster has.
func (s *ClusterSpec) FixedNodes() (nodes int) {
	for _, pool := range s.AllPools() {
		nodes += pool.Size()
	}
	return nodes
}

// KarpenterPool is what a pool passes on to its NodePool, in Karpenter's own words.
type KarpenterPool struct {
	Switch
	Requirements []Requirement   `json:"requirements,omitempty" doc:"What its nodes may be. One replaces what the pool's fields give for the same key."`
	Limits       map[string]Text `json:"limits,omitempty" doc:"The most that its nodes may have together, such as cpu: 400."`
	Disruption   map[string]any  `json:"disruption,omitempty" doc:"When Karpenter may consolidate and replace nodes."`
	ExpireAfter  string          `json:"expireAfter,omitempty" doc:"How long a node lives, or Never. Karpenter's default: 720h."`
}

// Requirement narrows what Karpenter launches.
type Requirement struct {
	Key       string `json:"key" doc:"A label, such as karpenter.k8s.aws/instance-category."`
	Operator  string `json:"operator" doc:"In, NotIn, Exists, DoesNotExist, Gt, Lt, Gte or Lte."`
	Values    Values `json:"values,omitempty" doc:"The values."`
	MinValues *int   `json:"minValues,omitempty" doc:"How many values must stay possible."`
}

// HasKarpenter reports whether Karpenter launches the pool's machines.
func (p Pool) HasKarpenter() bool { return p.Karpenter != nil }

// ArchLabel is the one by which a requirement names an architecture.
const ArchLabel = "kubernetes.io/arch"

// Arch returns the architecture of the pool's machines, as Go names it.
func (p Pool) Arch() string {
	if p.HasKarpenter() && p.InstanceTypes == nil {
		for _, r := range p.Karpenter.Requirements {
			if r.Key == ArchLabel && len(r.Values) == 1 {
				return r.Values[0]
			}
		}
	}
	return p.Machines.Arch()
}

// isKarpentersOwn follows the NodePool's CRD, which lets through only the labels that describe a machine.
func isKarpentersOwn(label string) bool {
	switch domain, name, _ := strings.Cut(label, "/"); {
	case strings.HasSuffix(domain, "karpenter.sh"):
		return label != "karpenter.sh/capacity-type"
	case strings.HasSuffix(domain, "karpenter.k8s.aws"):
		return !hasAnyPrefix(name, "instance-", "capacity-reservation-", "placement-group-", "ec2nodeclass")
	default:
		return label == "kubernetes.io/hostname"
	}
}

func (p *Pool) checkKarpenter(problems *problem.List) {
	at := p.At.Field("karpenter")
	if p.TargetGroupARNs != nil {
		problems.Errorf(p.At.Field("targetGroupARNs"), "Karpenter adds no instance to a target group; use a pool without karpenter")
	}
	for key := range p.Labels {
		if isKarpentersOwn(key) {
			problems.Errorf(p.At.Field("labels").Field(key), "is kept for Karpenter, which refuses it in a NodePool; use a domain of your own")
		}
	}
	for i := range p.Karpenter.Requirements {
		r, at := &p.Karpenter.Requirements[i], at.Field("requirements").Item(i)
		if required(r.Key, at.Field("key"), problems) && required(r.Operator, at.Field("operator"), problems) {
			checkChoice(&r.Operator, at.Field("operator"), problems, "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte")
		}
		isOneArch := r.Operator == "In" && slices.Equal(r.Values, Values{p.Arch()}) && (p.Arch() == "amd64" || p.Arch() == "arm64")
		if r.Key == ArchLabel && !isOneArch {
			problems.Errorf(at, "must be In one of amd64 and arm64, and fit instanceTypes; give each architecture a pool")
		}
	}
	for name, limit := range p.Karpenter.Limits {
		if _, err := resource.ParseQuantity(string(limit)); err != nil {
			problems.Errorf(at.Field("limits").Field(name), "%q is not a quantity; write one like 400 or 1000Gi", limit)
		} else if name == "nodes" && p.Max != nil {
			problems.Errorf(at.Field("limits").Field(name), "is what max sets; keep one")
		}
	}
}
