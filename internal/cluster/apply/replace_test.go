package apply_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"slipway/internal/cluster"
	sim "slipway/internal/cluster/clustertest"
)

func TestAFirstSuccessorThatFailsGoesBackAndTheRestStay(t *testing.T) {
	surge := onAWS(3, 0)
	surge.Pools[0].MaxSurge = 1
	for name, spec := range map[string]sim.Spec{"local": onLocal(1, 3), "ssh": on("ssh", 1, 3), "a group": onAWS(3, 0), "a surge": surge} {
		for _, file := range []string{sim.Bad, sim.BadForPods} {
			t.Run(name+" "+file, func(t *testing.T) {
				spec.Pools = slices.Clone(spec.Pools)
				sim.Simulate(t, spec, func(s *sim.Sim) {
					good, before, others := s.Spec.Pools[0], s.Boots(), s.Nodes("web")[1:]
					s.Spec.Flag, s.Spec.Pools[0].UserData, s.Spec.Pools[0].File = "2h", "new", file
					s.Expect(s.Spec)
					result := s.Fails(sim.Command{}, "The other 2 nodes were not touched.", "Pool web has its old shape again.",
						"1 node that had the change went back: sim-control-plane-1. The cluster is healthy.")
					s.Contains(words(result), "~ the first successor goes back to the old shape if it fails")
					for _, node := range others {
						if s.Boots()[node] != before[node] {
							t.Errorf("%s was touched", node)
						}
					}
					s.Spec.Flag, s.Spec.Pools[0] = "", good
					rest := "No changes."
					if spec.Provider == "aws" {
						rest = "none is replaced"
					}
					s.Contains(s.Converge().Text(), rest)
				})
			})
		}
	}
}

func TestAFailedSuccessorOfTheControlPlaneGoesBack(t *testing.T) {
	for _, members := range []int{1, 3} {
		sim.Simulate(t, onLocal(members, 1), func(s *sim.Sim) {
			s.Spec.ControlPlane.UserData, s.Spec.ControlPlane.File = "new", sim.Bad
			s.Fails(sim.Command{}, "Pool control-plane has its old shape again.", "The cluster is healthy.")
			s.Spec.ControlPlane.UserData, s.Spec.ControlPlane.File = "", ""
			s.Contains(s.Must(sim.Command{Rollback: &cluster.Rollback{}}).Text(), "No changes.")
			s.IsConverged()
		})
	}
}

func TestASuccessorThatCannotGoBackStillStopsTheRest(t *testing.T) {
	sim.Simulate(t, onLocal(1, 3), func(s *sim.Sim) {
		s.Spec.Upgraded, s.Spec.Pools[0].UserData, s.Spec.Pools[0].File = true, "new", sim.BadForPods
		s.Fails(sim.Command{}, "x sim-web-1 is not healthy: check dns failed", "The other 2 nodes were not touched.",
			"the old machine cannot be made again", "The cluster needs a look")
		before := s.Boots()
		s.Fails(sim.Command{}, "x sim-web-2 was not replaced, as a node that has the new shape already fails:\nx sim-web-1 is not healthy")
		if !maps.Equal(s.Boots(), before) {
			t.Error("the second run took another node")
		}
		s.Spec.Pools[0].File = ""
		s.Converge()
	})
}

func TestTheFirstSuccessorSoaksBeforeTheSecondDrain(t *testing.T) {
	spec := onLocal(1, 2)
	spec.Pools[0].Soak = "1h"
	sim.Simulate(t, spec, func(s *sim.Sim) {
		s.Spec.Pools[0].UserData = "new"
		second := s.Boots()["sim-web-2"]
		time.AfterFunc(30*time.Minute, func() { s.BreakChecks("sim-web-1") })
		s.Fails(sim.Command{}, "x sim-web-1 is not healthy")
		if s.Boots()["sim-web-2"] != second {
			t.Error("the second node was replaced")
		}
	})
}

func TestNothingIsCalledHealthyBesideAFailingCheck(t *testing.T) {
	for _, provider := range []string{"local", "eks"} {
		sim.Simulate(t, on(provider, 1, 1), func(s *sim.Sim) {
			s.BreakChecks(s.Nodes("web")[0])
			s.Spec.Pools[0].File = "new"
			if !s.Converge().NeedsLook {
				t.Error("the apply ended as if all were well")
			}
			s.Spec.Pools[0].File = sim.Bad
			s.Fails(sim.Command{}, "The cluster needs a look")
			s.Spec.Pools[0].File, s.Spec.Addon = "new", []string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: missing}}"}
			s.Fails(sim.Command{}, "The cluster needs a look")
		})
	}
}
