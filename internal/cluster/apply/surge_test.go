package apply_test

import (
	"testing"

	"slipway/internal/cluster/clustertest"
)

func surging() clustertest.Spec {
	return clustertest.Spec{Provider: "aws", Pools: []clustertest.Pool{{Name: "a", Count: 4, MaxSurge: 2, UserData: "one"}}}
}

// The world notes a moment at which fewer than four nodes serve.
func TestASurgeNeverGoesBelowThePoolsSize(t *testing.T) {
	clustertest.Simulate(t, surging(), func(s *clustertest.Sim) {
		s.Spec.Pools[0].UserData = "two"
		s.Expect(s.Spec)
		start, calls := s.Clone(), s.Converge().Calls
		for _, call := range calls {
			if !call.Writes {
				continue
			}
			s.World, s.During = start.Clone(), "killed after "+call.Name
			s.Try(clustertest.Command{Fault: clustertest.Fault{Call: call, Kind: clustertest.Killed}})
			s.Converge()
		}
	})
}

func TestNoNodeIsDrainedForASuccessorThatFails(t *testing.T) {
	clustertest.Simulate(t, surging(), func(s *clustertest.Sim) {
		s.Spec.Pools[0].UserData, s.Spec.Pools[0].File = "two", clustertest.Bad
		s.Expect(s.Spec)
		s.Fails(clustertest.Command{}, "No node was drained for a successor that failed.")
		s.Spec = surging()
		s.Converge()
	})
}

func TestKarpentersPoolKeepsItsImage(t *testing.T) {
	spec := clustertest.Spec{Provider: "aws", Pools: []clustertest.Pool{{Name: "a", Count: 1}}}
	clustertest.Simulate(t, spec, func(s *clustertest.Sim) {
		s.Spec.Pools = append(s.Spec.Pools, clustertest.Pool{Name: "k", More: "karpenter: true"})
		first := s.Converge().Target.Pool("k").Image.ID
		s.Spec.Pools[0].Count = 2
		s.Contains(first, "ami-")
		s.Contains(s.Converge().Target.Pool("k").Image.ID, first)
	})
}
