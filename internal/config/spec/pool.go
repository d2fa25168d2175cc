package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"slipway/internal/config/problem"
	"slipway/internal/node/revision"
)

// Pool is a group of nodes that are alike.
type Pool struct {
	At        problem.Place  `json:"-"`
	Name      string         `json:"name" doc:"The pool's name. On local and ssh, its nodes are named CLUSTER-POOL-N."`
	Count     *int           `json:"count,omitempty" doc:"How many nodes. Default: 1."`
	Min       *int           `json:"min,omitempty" doc:"On aws and eks, in place of count: the fewest nodes. Default: 0."`
	Max       *int           `json:"max,omitempty" doc:"The most nodes. Between min and max, the autoscaler decides."`
	Karpenter *KarpenterPool `json:"karpenter,omitempty" doc:"On aws and eks, true or settings: an EC2NodeClass and a NodePool in place of a group. It takes no size but max."`
	Machines
	Hosts              []string        `json:"hosts,omitzero" doc:"On ssh, its machines, each [USER@]HOST[:PORT]."`
	Labels             map[string]Text `json:"labels,omitempty" doc:"Labels of its nodes."`
	Taints             []string        `json:"taints,omitempty" doc:"Taints of its nodes, each KEY=VALUE:EFFECT or KEY:EFFECT."`
	Repair             *Repair         `json:"repair,omitempty" doc:"true, false or settings: a group's node that stays NotReady is replaced. Default: true in a new cluster."`
	DrainOnTermination *bool           `json:"drainOnTermination,omitempty" doc:"Whether a group waits for a node's drain before it takes the instance away. Default: true in a new cluster."`
	Rollout            Rollout         `json:"rollout,omitzero" doc:"How a change moves through the pool."`
	Node               Node            `json:"node,omitzero" doc:"What this pool's nodes get, over spec.node."`
}

// Rollout says how a change moves through a pool.
type Rollout struct {
	MaxUnavailable Portion  `json:"maxUnavailable,omitempty" doc:"How many nodes change at once after the canary: a number or a percentage. Default: 1."`
	MaxSurge       Portion  `json:"maxSurge,omitempty" doc:"For a group, in place of maxUnavailable when nodes are replaced: how many successors become Ready before as many nodes are drained. Default: none."`
	DrainTimeout   Duration `json:"drainTimeout,omitempty" doc:"How long a drain may take. Default: 10m."`
	Soak           Duration `json:"soak,omitempty" doc:"How much longer the canary must stay healthy before the other nodes change. Default: no longer."`
}

// Size is how many nodes the pool should have at least.
func (p Pool) Size() int {
	switch {
	case p.Hosts != nil:
		return len(p.Hosts)
	case p.Count != nil:
		return *p.Count
	case p.Min != nil:
		return *p.Min
	case p.Max != nil || p.HasKarpenter():
		return 0
	default:
		return 1
	}
}

// Most is how many nodes the pool may have.
func (p Pool) Most() int { return *cmp.Or(p.Max, new(p.Size())) }

// Scales reports whether the pool is the autoscaler's to size.
func (p Pool) Scales() bool { return !p.HasKarpenter() && p.Size() < p.Most() }

// AllPools returns the control plane as a pool, unless AWS runs it, and then the worker pools.
func (s *ClusterSpec) AllPools() []Pool {
	if s.Provider.EKS != nil {
		return s.Pools
	}
	c := s.ControlPlane
	controlPlane := Pool{At: c.At, Name: revision.ControlPlanePool, Count: c.Count, Hosts: c.Hosts, Machines: c.Machines, Labels: c.Labels, Node: c.Node,
		Rollout: Rollout{DrainTimeout: c.DrainTimeout, Soak: c.Soak}}
	return append([]Pool{controlPlane}, s.Pools...)
}

func (p *Pool) check(problems *problem.List) {
	checkName(p.Name, p.At.Field("name"), problems)
	if p.Name == revision.ControlPlanePool {
		problems.Errorf(p.At.Field("name"), "%s is the control plane's name; configure it under spec.controlPlane", p.Name)
	}
	dropIfOff(&p.Karpenter)
	p.checkSize(problems)
	checkLabels(p.Labels, p.At.Field("labels"), problems)
	taints := newUnique("taint", problems)
	for i, text := range p.Taints {
		if taint, err := ParseTaint(text); err != nil {
			problems.Errorf(p.At.Field("taints").Item(i), "%v", err)
		} else {
			taints.add(taint.Key+":"+taint.Effect, p.At.Field("taints").Item(i))
		}
	}
	p.Node.check(problems)
}

func (p *Pool) checkSize(problems *problem.List) {
	for field, number := range map[string]*int{"count": p.Count, "min": p.Min, "max": p.Max} {
		if number != nil && *number < 0 {
			problems.Errorf(p.At.Field(field), "cannot be negative")
		}
	}
	switch {
	case p.HasKarpenter() && (p.Count != nil || p.Min != nil):
		problems.Errorf(p.At.Field("karpenter"), "makes nodes only for pods that wait; take count and min away, and set max for a limit")
	case p.Count != nil && (p.Min != nil || p.Max != nil):
		problems.Errorf(p.At.Field("count"), "is a fixed size; keep it, or min and max")
	case p.Min != nil && p.Max == nil:
		problems.Errorf(p.At.Field("min"), "needs max; for a fixed size, use count")
	case p.Size() > p.Most():
		problems.Errorf(p.At.Field("max"), "is below min")
	}
}

func checkLabels(labels map[string]Text, at problem.Place, problems *problem.List) {
	for key, value := range labels {
		if err := checkLabel(key, string(value)); err != nil {
			problems.Errorf(at.Field(key), "%v", err)
		} else if strings.HasPrefix(key, "slipway/") || key == "kubernetes.io/hostname" {
			problems.Errorf(at.Field(key), "is set for each node already; use another key")
		}
	}
}

func checkLabel(key, value string) error {
	if len(validation.IsQualifiedName(key)) > 0 {
		return fmt.Errorf("%q is not a valid key; use an optional DNS prefix and /, then at most 63 letters, digits and inner . _ -", key)
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		return fmt.Errorf("%q is not a valid value; use at most 63 letters, digits and inner . _ -", value)
	}
	return nil
}

// Taint is a node's taint.
type Taint struct{ Key, Value, Effect string }

// ParseTaint reads KEY=VALUE:EFFECT or KEY:EFFECT.
func ParseTaint(text string) (Taint, error) {
	pair, effect, hasEffect := strings.Cut(text, ":")
	if !hasEffect {
		return Taint{}, fmt.Errorf("%q has no effect; write it like batch=true:NoSchedule", text)
	}
	if effects := []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}; !slices.Contains(effects, effect) {
		return Taint{}, fmt.Errorf("unknown effect %q; %s", effect, problem.Suggest(effect, effects))
	}
	key, value, _ := strings.Cut(pair, "=")
	return Taint{key, value, effect}, checkLabel(key, value)
}
