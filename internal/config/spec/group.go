package spec

import (
	"cmp"
	"slices"
	"time"

	"slipway/internal/config/problem"
	"slipway/internal/node/revision"
)

// Repair says when a group's node is given up.
type Repair struct {
	Switch
	After Duration `json:"after,omitempty" doc:"How long it may be NotReady. Default: 15m."`
}

// HasGroup reports whether an Auto Scaling group launches a pool's machines.
func (s *ClusterSpec) HasGroup(pool Pool) bool {
	return s.Provider.Cloud() != nil && pool.Name != revision.ControlPlanePool && !pool.HasKarpenter()
}

// RepairAfter is how long a node of the pool may be NotReady before it is replaced; 0 for ever.
func (s *ClusterSpec) RepairAfter(pool Pool) time.Duration {
	const standard = 15 * time.Minute
	switch {
	case !s.HasGroup(pool):
		return 0
	case pool.Repair == nil && s.HasProductionDefaults():
		return standard
	case pool.Repair == nil || pool.Repair.isOff():
		return 0
	default:
		return pool.Repair.After.Or(standard)
	}
}

// Repairs reports whether some pool replaces its nodes that stay NotReady.
func (s *ClusterSpec) Repairs() bool {
	return slices.ContainsFunc(s.Pools, func(pool Pool) bool { return s.RepairAfter(pool) > 0 })
}

// DrainsOnTermination reports whether a pool's group has a lifecycle hook for that.
func (s *ClusterSpec) DrainsOnTermination(pool Pool) bool {
	return s.HasGroup(pool) && *cmp.Or(pool.DrainOnTermination, new(s.HasProductionDefaults()))
}

// checkGroupFields refuses them in a pool that has no group.
func (s *ClusterSpec) checkGroupFields(pool Pool, problems *problem.List) {
	why := "is for the aws and eks providers"
	if s.HasGroup(pool) {
		return
	} else if s.Provider.Cloud() != nil {
		why = "is for a pool with a group; Karpenter has its own way, under karpenter"
	}
	for at, isGiven := range map[problem.Place]bool{
		pool.At.Field("repair"): pool.Repair != nil, pool.At.Field("drainOnTermination"): pool.DrainOnTermination != nil,
		pool.At.Field("rollout").Field("maxSurge"): pool.Rollout.MaxSurge != "",
		pool.At.Field("onDemandBase"):              pool.OnDemandBase != nil && s.Provider.Cloud() != nil,
	} {
		if isGiven {
			problems.Errorf(at, "%s", why)
		}
	}
}
