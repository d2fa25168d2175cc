package apply_test

import (
	"cmp"
	"maps"
	"strings"
	"testing"

	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/problem/problemtest"
)

func forAll(verb plan.Verb) sim.Command { return sim.Command{Nodes: plan.NodeCommand{Verb: verb}} }

// withEveryKill runs a command from the same start, killed after each of its writes in turn, and then again if the state says so.
func withEveryKill(s *sim.Sim, command sim.Command, check func(before, after map[string]string)) {
	s.Expect(s.Spec)
	start, before := s.Clone(), s.Boots()
	calls := s.Must(command).Calls
	check(before, s.Boots())
	for _, call := range calls {
		if !call.Writes || (testing.Short() && call.Nth > 1) {
			continue
		}
		killed := command
		killed.Fault = sim.Fault{Call: call, Kind: sim.Killed}
		s.World, s.During = start.Clone(), killed.Fault.String()
		s.Try(killed)
		if s.Record().Rolling() != nil || maps.Equal(before, s.Boots()) {
			s.Must(command)
		}
		check(before, s.Boots())
		if left := s.Record().Operations(); len(left) > 0 {
			s.T.Errorf("%s: the state has %+v", s.During, left)
		}
		s.IsConverged()
	}
}

func TestEachNodeRebootsOnceWhereverTheCLIIsKilled(t *testing.T) {
	for _, members := range []int{1, 3} {
		spec := onLocal(members, 4)
		spec.Pools[0].MaxUnavailable = 2
		sim.Simulate(t, spec, func(s *sim.Sim) {
			withEveryKill(s, forAll(plan.VerbReboot), func(before, after map[string]string) {
				for node, boot := range before {
					if after[node] != strings.TrimSuffix(boot, "0")+"1" {
						s.T.Fatalf("%s: %s went from boot %s to %s", s.During, node, boot, after[node])
					}
				}
			})
		})
	}
}

func TestEachNodeIsReplacedOnceWhereverTheCLIIsKilled(t *testing.T) {
	batches := onAWS(3, 0)
	batches.Pools[0].MaxUnavailable = 2
	for name, c := range map[string]struct {
		spec sim.Spec
		pool string
	}{"local": {onLocal(3, 2), ""}, "a group": {batches, "web"}, "a surge": {surging(), "a"}} {
		t.Run(name, func(t *testing.T) {
			sim.Simulate(t, c.spec, func(s *sim.Sim) {
				made, chosen := s.MachinesMade(), cmp.Or(len(s.Nodes(c.pool)), len(s.Boots()))
				withEveryKill(s, sim.Command{Nodes: plan.NodeCommand{Verb: plan.VerbReplace, Pool: c.pool}}, func(before, after map[string]string) {
					kept := 0
					for node, boot := range before {
						if after[node] == boot {
							kept++
						}
					}
					if len(after) != len(before) || kept != len(before)-chosen || s.MachinesMade() != made+chosen {
						s.T.Fatalf("%s: %d machines were made, from %v to %v", s.During, s.MachinesMade()-made, before, after)
					}
				})
			})
		})
	}
}

func TestOnlyNodesWithUpdatesAreTouchedAndOnlyAKernelReboots(t *testing.T) {
	sim.Simulate(t, onLocal(1, 3), func(s *sim.Sim) {
		s.Contains(s.Must(forAll(plan.VerbUpdate)).Text(), "No node has anything to do.")
		s.OfferUpdates("sim-web-1", "jq")
		s.OfferUpdates("sim-web-3", "jq", sim.Kernel)
		command := forAll(plan.VerbUpdate)
		command.PlanOnly = true
		problemtest.Equal(s.T, s.Must(command).Text(), `backup                                        reload
  + snapshot of etcd                          kept with the state
web (2 nodes, one at a time)                  drain, reboot: only if the packages need it
  ~ package jq                                1 to 2; one-way
  ~ package linux-image-amd64                 1 to 2; one-way; on sim-web-3
  ~ a reboot                                  is needed; on sim-web-3

If you go ahead, 2 nodes will be drained and updated, and may reboot.
`)
		withEveryKill(s, forAll(plan.VerbUpdate), func(before, after map[string]string) {
			before = maps.Clone(before)
			before["sim-web-3"] = strings.TrimSuffix(before["sim-web-3"], "0") + "1"
			if !maps.Equal(before, after) || !s.Must(command).Plan.IsEmpty() {
				s.T.Fatalf("%s: the boots are %v, and the plan is:\n%s", s.During, after, s.Must(command).Text())
			}
		})
	})
}

func TestAnInterruptedUpdateOfOneNodeIsFinished(t *testing.T) {
	sim.Simulate(t, onLocal(1, 2), func(s *sim.Sim) {
		s.OfferUpdates("sim-web-1", "jq")
		command := killedAt("update on sim-web-1")
		command.Nodes = plan.NodeCommand{Verb: plan.VerbUpdate, Node: "web-1"}
		s.Try(command)
		s.Contains(s.Must(sim.Command{Nodes: command.Nodes}).Text(), "the cordon of an unfinished run")
		s.IsConverged()
	})
}

func TestAnUpdateInstallsNothingThatThePlanDidNotName(t *testing.T) {
	sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
		s.OfferUpdates("sim-web-1", "jq")
		command := forAll(plan.VerbUpdate)
		command.Meanwhile = func(w *sim.World) { w.OfferUpdates("sim-web-1", "curl") }
		s.Fails(command, "sim-web-1 was not updated: the update would now install curl")
		s.Contains(s.Must(forAll(plan.VerbUpdate)).Text(), "package curl")
		s.IsConverged()
	})
}

func TestACanaryThatFailsItsChecksStopsTheRoll(t *testing.T) {
	sim.Simulate(t, onLocal(1, 3), func(s *sim.Sim) {
		s.BreakAtBoot("sim-web-1", true)
		for range 2 {
			s.Fails(forAll(plan.VerbReboot), "x sim-web-1 is not healthy: check dns failed", "It stays cordoned", "With 3 nodes left, slipway node reboot --all goes on from here.")
			if boots := s.Boots(); !strings.HasSuffix(boots["sim-web-1"], "-1") || !strings.HasSuffix(boots["sim-web-2"], "-0") || s.Field("Node", "", "sim-web-1", "spec", "unschedulable") != true {
				s.T.Fatalf("the boots are %v, or the canary takes pods", boots)
			}
		}
		s.BreakAtBoot("sim-web-1", false)
		s.Must(forAll(plan.VerbReboot))
		s.IsConverged()
	})
}

func TestWhatFailedBeforeIsNotHeldAgainstANode(t *testing.T) {
	sim.Simulate(t, onLocal(1, 2), func(s *sim.Sim) {
		s.BreakChecks("sim-web-1")
		s.Contains(strings.Join(s.Must(forAll(plan.VerbReboot)).Warnings, "\n"), "before its turn, on sim-web-1, check dns failed")
	})
}

func TestANodeThatIsAwayIsLeftForTheNextRun(t *testing.T) {
	sim.Simulate(t, onLocal(1, 2), func(s *sim.Sim) {
		s.SetPower("sim-web-1", false)
		s.Fails(forAll(plan.VerbReboot), "x sim-web-1 is unreachable", "With 1 node left")
		s.SetPower("sim-web-1", true)
		s.Contains(s.Must(forAll(plan.VerbUpdate)).Text(), "No node has anything to do.")
		anew := sim.Command{Nodes: plan.NodeCommand{Verb: plan.VerbReboot, Anew: true}, PlanOnly: true}
		s.Contains(s.Must(anew).Text(), "3 reboot")
		s.Contains(s.Must(forAll(plan.VerbReboot)).Text(), "web (1 node)", "1 reboots")
	})
}

func TestARollKeepsTheQuorumAndNeedsTheAPI(t *testing.T) {
	sim.Simulate(t, onLocal(3, 1), func(s *sim.Sim) {
		s.Fails(sim.Command{Nodes: plan.NodeCommand{Verb: plan.VerbReboot, Pool: "wbe"}}, `the cluster sim has no pool "wbe"; did you mean web?`)
		s.SetPower("sim-control-plane-3", false)
		s.Fails(forAll(plan.VerbReboot), "sim-control-plane-1 was not rebooted: etcd would lose its quorum")
		s.BreakAPI()
		s.Fails(forAll(plan.VerbReboot), "no node can be drained, as the API is down")
	})
}
