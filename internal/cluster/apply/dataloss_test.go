package apply_test

import (
	"fmt"
	"slices"
	"testing"

	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/node/paths"
)

const volumeMount = "mounts: [{path: " + paths.VolumeDir + ", what: /dev/vdb}]"

func on(provider string, members, workers int) sim.Spec {
	spec := onLocal(members, workers)
	spec.Provider = provider
	return spec
}

func allowingLoss(command sim.Command) sim.Command {
	command.AllowDataLoss = true
	return command
}

// threats are the commands that may take data away, each with the change of the spec that it needs.
var threats = map[string]func(*sim.Sim) sim.Command{
	"nothing":          func(*sim.Sim) sim.Command { return sim.Command{} },
	"a node leaves":    editing(func(s *sim.Spec) { s.Pools[0].Count = 1 }),
	"the pool leaves":  editing(func(s *sim.Spec) { s.Pools[0].Name = "next" }),
	"a replacement":    editing(func(s *sim.Spec) { s.Pools[0].UserData = "new" }),
	"a bad successor":  editing(func(s *sim.Spec) { s.Pools[0].UserData, s.Pools[0].File = "new", sim.BadForPods }),
	"a mount":          editing(func(s *sim.Spec) { s.Pools[0].MoreNode = volumeMount }),
	"a prune":          editing(func(s *sim.Spec) { s.Addon = nil }),
	"a member leaves":  editing(func(s *sim.Spec) { s.ControlPlane.Count = 1 }),
	"node replace":     func(s *sim.Sim) sim.Command { return sim.Command{Replace: s.Nodes("web")[1]} },
	"a forced replace": func(s *sim.Sim) sim.Command { return sim.Command{Replace: s.Nodes("web")[1], Force: true} },
	"a restore":        func(s *sim.Sim) sim.Command { return sim.Command{Restore: s.Backup()} },
}

func editing(change func(*sim.Spec)) func(*sim.Sim) sim.Command {
	return func(s *sim.Sim) sim.Command {
		change(&s.Spec)
		return sim.Command{}
	}
}

// TestNoDataGoesUnnamedOrUnallowed runs every threat after every mishap, with consent and without. The world holds the rule.
func TestNoDataGoesUnnamedOrUnallowed(t *testing.T) {
	for _, provider := range []string{"local", "ssh", "aws"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			spec := on(provider, 3, 2)
			spec.Addon = []string{shop, statefulSet("store", 1)}
			sim.Simulate(t, spec, func(s *sim.Sim) {
				putOldStateBack := s.CopyState()
				s.Spec.Pools[0].Unit = "one"
				s.Converge()
				for _, node := range append(s.Nodes("web"), "sim-control-plane-3") {
					s.Store("default", "made-on-"+node, node, "")
					s.StoreIn("/srv", "default", "static-on-"+node, node, "")
				}
				s.Store("default", "data-store-0", "", "StatefulSet store")
				s.Store("shop", "orders", "", "")
				worker := s.Nodes("web")[1]
				withEveryThreat(s, map[string]func(*sim.World){
					"nothing":             func(*sim.World) {},
					"agent missing":       func(w *sim.World) { w.LoseAgent(worker); w.LoseAgent("sim-control-plane-3") },
					"data directory gone": func(w *sim.World) { w.LoseEtcdData("sim-control-plane-1") },
					"host reinstalled":    func(w *sim.World) { w.Reinstall("sim-control-plane-2", provider == "ssh") },
					"stale state":         putOldStateBack,
					"the worker is off":   func(w *sim.World) { w.SetPower(worker, false) },
					"the API is down":     (*sim.World).BreakAPI,
				})
			})
		})
	}
}

func withEveryThreat(s *sim.Sim, mishaps map[string]func(*sim.World)) {
	start, spec, refused := s.World, s.Spec, 0
	for mishap, happen := range mishaps {
		for threat, prepare := range threats {
			if testing.Short() && mishap != "nothing" {
				continue
			}
			s.World, s.Spec, s.During = start.Clone(), spec, threat+", after: "+mishap
			s.Spec.Pools = slices.Clone(spec.Pools)
			command := prepare(s)
			happen(s.World)
			result := s.Try(command)
			if result.Change != nil && result.Plan.Partial {
				result = s.Try(command)
			}
			if result.Change != nil && result.Plan.Losses() != nil {
				refused++
				s.Contains(fmt.Sprint(result.Err), "give --allow-data-loss")
				result = s.Try(allowingLoss(command))
			}
			if mishap == "nothing" && (result.Err != nil) != (threat == "a bad successor") {
				s.T.Errorf("%s: %v", threat, result.Err)
			}
			for _, node := range s.Nodes("web") {
				s.SetPower(node, true) // An order may have waited for it.
			}
			s.Try(sim.Command{PlanOnly: true})
		}
	}
	if refused < len(threats)/3 {
		s.T.Errorf("only %d commands would have lost data", refused)
	}
}

func TestVolumesOutliveAReplacementWhereTheDiskDoes(t *testing.T) {
	for _, provider := range []string{"local", "ssh"} {
		sim.Simulate(t, on(provider, 1, 1), func(s *sim.Sim) {
			s.Store("default", "data", "sim-web-1", "")
			s.Must(sim.Command{Replace: "web-1"})
			s.Spec.Pools[0].UserData = "new"
			s.Must(sim.Command{})
			demandData(s, true, "data")
		})
	}
}

func TestTheClaimOfARemovedNodeIsNamedAndReleased(t *testing.T) {
	sim.Simulate(t, on("ssh", 1, 2), func(s *sim.Sim) {
		s.Store("default", "data", "sim-web-2", "")
		s.SetPower("sim-web-2", false)
		s.Spec.Pools[0].Count = 1
		s.Contains(words(s.Fails(sim.Command{}, "this would lose data:\n  - the data of claim default/data", "nothing was changed")),
			"- the data of claim default/data lies on the node's disk; one-way; data loss")
		s.Converge()
		if s.Field("PersistentVolumeClaim", "default", "data", "kind") != nil {
			t.Error("the claim stays bound to a node that is gone")
		}
	})
}

func TestAMountThatHidesVolumesNeedsConsent(t *testing.T) {
	sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
		s.Store("default", "data", "sim-web-1", "")
		s.Spec.Pools[0].MoreNode = "mounts: [{path: /mnt/other, what: /dev/vdb}]"
		s.Must(sim.Command{})
		s.Spec.Pools[0].MoreNode = volumeMount
		s.Fails(sim.Command{}, "the data of claim default/data", "is hidden, as the mount at /var/lib/slipway-volumes changes")
		demandData(s, true, "data")
	})
}

func TestAVolumeThatCameAfterThePlanStopsTheRemoval(t *testing.T) {
	sim.Simulate(t, onLocal(1, 2), func(s *sim.Sim) {
		s.Spec.Pools[0].Count = 1
		command := sim.Command{AllowDataLoss: true, Meanwhile: func(w *sim.World) { w.Store("default", "late", "sim-web-2", "") }}
		s.Fails(command, "x sim-web-2 was not removed: the data of claim default/late would be lost, which the plan did not name")
		demandData(s, true, "late")
	})
}

func TestANodeThatHasJoinedSinceThePlanIsDrained(t *testing.T) {
	sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
		s.Spec.Pools[0].Count = 2
		s.Fails(killedAt("enrol on sim-web-2"))
		s.Spec.Pools[0].Count = 1
		s.Must(sim.Command{Meanwhile: func(w *sim.World) { w.JoinLike("sim-web-2", "sim-web-1") }})
		s.IsConverged()
	})
}

func TestAPoolDoesNotTakeNodesAlongThatCameAfterThePlan(t *testing.T) {
	sim.Simulate(t, onAWS(1, 4), func(s *sim.Sim) {
		s.Spec.Pools[0].Name = "next"
		s.Fails(sim.Command{Meanwhile: func(w *sim.World) { w.ScaleUp("web", 1) }}, "x pool web was not removed, as it has got i-")
		s.ScaleUp("web", 2)
		if nodes := s.Nodes("web"); len(nodes) != 1 {
			t.Errorf("the pool that leaves has %v", nodes)
		}
		s.Converge()
	})
}

func TestAMountOverTheVolumesOfASilentNodeNeedsConsent(t *testing.T) {
	sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
		s.Store("default", "data", "sim-web-1", "")
		s.SetPower("sim-web-1", false)
		s.Spec.Pools[0].MoreNode = volumeMount
		s.Fails(allowingLoss(sim.Command{}), "sim-web-1 is unreachable")
		s.Fails(sim.Command{Replace: "web-1", Force: true}, "the data of claim default/data", "is hidden")
	})
}

func TestAMachineThatLooksBlankBesideItsReadyNodeIsNotRemoved(t *testing.T) {
	sim.Simulate(t, onLocal(1, 2), func(s *sim.Sim) {
		s.Spec.Pools[0].Count = 1
		s.Fails(sim.Command{Meanwhile: func(w *sim.World) { w.LoseIdentity("sim-web-2") }},
			"x sim-web-2 was not removed: its Node is Ready, but the machine has neither its identity nor an agent")
	})
}
