package spec

import "slipway/internal/config/problem"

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
	for i := range s.Pools {
		pool := &s.Pools[i]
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
		for _, field := range pool.Given() {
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
