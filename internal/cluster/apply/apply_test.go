package apply_test

import (
	"slices"
	"strings"
	"testing"

	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/cluster/plan"
	"slipway/internal/node/protocol"
)

func web(count int) []sim.Pool { return []sim.Pool{{Name: "web", Count: count, BootFile: "one"}} }

func onLocal(members, workers int) sim.Spec {
	return sim.Spec{ControlPlane: sim.Pool{Count: members}, Pools: web(workers)}
}

func onAWS(least, most int) sim.Spec {
	s := sim.Spec{Provider: "aws", Pools: web(least)}
	s.Pools[0].Max = most
	return s
}

func reloadOnly() sim.Command { return sim.Command{Limits: plan.Limits{MaxDisruption: plan.Reload}} }

func killedAt(call string) sim.Command {
	return sim.Command{Fault: sim.Fault{Call: sim.Call{Name: call, Nth: 1, Writes: true}, Kind: sim.Killed}}
}

func refusing(prefix string) sim.Command {
	return sim.Command{Refuse: func(call string) bool { return strings.HasPrefix(call, prefix) }}
}

func TestAnEmptyPlanWritesNothing(t *testing.T) {
	for name, spec := range map[string]sim.Spec{"local": onLocal(1, 1), "aws": onAWS(1, 2), "eks": {Provider: "eks", Pools: web(1)}} {
		t.Run(name, func(t *testing.T) {
			sim.Simulate(t, spec, func(s *sim.Sim) {
				if writes := slices.DeleteFunc(s.Must(sim.Command{}).Calls, func(c sim.Call) bool { return !c.Writes }); len(writes) > 0 {
					s.T.Errorf("it made the calls %v", writes)
				}
			})
		})
	}
}

func TestANodeRefusesMoreThanThePlanSaid(t *testing.T) {
	sim.Simulate(t, onLocal(1, 2), func(s *sim.Sim) {
		s.Spec.Pools[0].File = "new"
		command := reloadOnly()
		command.Meanwhile = func(w *sim.World) { w.EditByHand("sim-web-2", sim.BootFile) }
		s.Fails(command, "x sim-web-2 reverted", "the change needs a reboot, which the plan did not allow", "1 node that had the change went back")
		s.Contains(s.Converge().Text(), "drain, reboot", "edited by hand")
	})
}

func TestANodeThatWasAwayKeepsToTheLimit(t *testing.T) {
	for name, c := range map[string]struct {
		command   sim.Command
		edit      bool
		unit      string
		catchesUp bool
	}{
		"a file":                      {command: reloadOnly(), unit: "one", catchesUp: true},
		"a restart":                   {unit: "two", catchesUp: true},
		"a restart, under reload":     {command: reloadOnly(), unit: "two"},
		"a hand edit that is at boot": {edit: true, unit: "one"},
	} {
		t.Run(name, func(t *testing.T) {
			spec := onLocal(1, 1)
			spec.Pools[0].Unit = "one"
			sim.Simulate(t, spec, func(s *sim.Sim) {
				if c.edit {
					s.EditByHand("sim-web-1", sim.BootFile)
				}
				s.SetPower("sim-web-1", false)
				s.Spec.Pools[0].File, s.Spec.Pools[0].Unit = "new", c.unit
				s.Fails(c.command, "x sim-web-1 is unreachable", "it takes the change when it returns")
				s.SetPower("sim-web-1", true)
				if after := s.Plan(); after.Plan.IsEmpty() != c.catchesUp {
					s.T.Errorf("the plan after its return:\n%s", after.Text())
				}
			})
		})
	}
}

func TestNodesLaunchedDuringAnApplyAreDrainedInBatches(t *testing.T) {
	sim.Simulate(t, onAWS(1, 5), func(s *sim.Sim) {
		s.Spec.Pools[0].BootFile = "two"
		s.Must(sim.Command{Meanwhile: func(w *sim.World) {
			w.ScaleUp("web", 3)
			w.Expect(s.Spec)
		}})
		s.IsConverged()
	})
}

func TestANodeLaunchedDuringAnApplyKeepsToTheLimit(t *testing.T) {
	sim.Simulate(t, onAWS(0, 5), func(s *sim.Sim) {
		s.Spec.Pools[0].BootFile = "two"
		command := reloadOnly()
		command.Meanwhile = func(w *sim.World) { w.ScaleUp("web", 1) }
		s.Fails(command, "was launched with an earlier Revision, and needs a reboot, which the plan did not allow; apply again")
		s.Contains(s.Converge().Text(), "drain, reboot")
	})
}

func TestNewNodesGetTheEarlierRevisionIfTheFirstFails(t *testing.T) {
	sim.Simulate(t, onAWS(0, 5), func(s *sim.Sim) {
		s.Spec.Pools[0].File, s.Spec.Pools[0].Count = sim.Bad, 0
		s.Spec.Pools = append(s.Spec.Pools, sim.Pool{Name: "new", Count: 1, File: sim.Bad})
		s.Fails(sim.Command{}, "failed: health check app failed")
		s.Spec.Pools[0].File, s.Spec.Pools[1].File = "", "good"
		s.Contains(s.Converge().Text(), "has not joined yet")

		// With another size, the pool cannot go back to its old shape.
		s.Spec.Pools[1].File, s.Spec.Pools[1].UserData, s.Spec.Pools[1].Max = sim.Bad, "other", 2
		s.Fails(sim.Command{}, "New nodes get the earlier Revision again.")
		s.Spec.Pools[1].File, s.Spec.Pools[1].UserData = "good", ""
		s.Contains(s.Converge().Text(), "gives way to a new machine")
	})
}

func TestNoMemberGoesThatTheQuorumNeeds(t *testing.T) {
	sim.Simulate(t, onLocal(3, 0), func(s *sim.Sim) {
		s.SetPower("sim-control-plane-3", false)
		s.Fails(sim.Command{Reboot: "control-plane-1"}, "sim-control-plane-1 was not rebooted: etcd would lose its quorum")
		s.Fails(sim.Command{Replace: "control-plane-1"}, "etcd would lose its quorum")
		s.Fails(sim.Command{Replace: "control-plane-3"}, "use --force if it is gone for good")
		s.Spec.ControlPlane.BootFile = "new"
		if result := s.Fails(sim.Command{}, "etcd would lose its quorum", "The cluster needs a look"); strings.Contains(result.Err.Error(), "healthy.") {
			s.T.Error(result.Err)
		}
		s.Spec.ControlPlane.BootFile = ""
		s.Must(sim.Command{Replace: "control-plane-3", Force: true})
		s.Must(sim.Command{Reboot: "control-plane-1"})
		s.Converge()
	})
}

func TestARefusedReplacementLeavesNothingToDo(t *testing.T) {
	sim.Simulate(t, onLocal(3, 0), func(s *sim.Sim) {
		s.SetPower("sim-control-plane-3", false)
		s.Fails(sim.Command{Replace: "control-plane-1"}, "etcd would lose its quorum")
		s.SetPower("sim-control-plane-3", true)
		s.IsConverged()
	})
}

func TestAMemberThatCannotLeaveEtcdServesAgain(t *testing.T) {
	sim.Simulate(t, onLocal(3, 0), func(s *sim.Sim) {
		s.Spec.ControlPlane.Count = 1
		s.Fails(refusing(protocol.CommandEtcdRemove), "x sim-control-plane-3 was not removed")
		s.Spec.ControlPlane.Count = 3
		if text := s.Converge().Text(); strings.Contains(text, "kubelet") {
			s.T.Errorf("its kubelet was left stopped:\n%s", text)
		}
	})
}

func TestAMemberThatHasLeftEtcdButStaysIsMadeAnew(t *testing.T) {
	sim.Simulate(t, onLocal(3, 0), func(s *sim.Sim) {
		s.Spec.ControlPlane.Count = 1
		s.Fails(killedAt("etcd-remove on sim-control-plane-1"))
		s.Spec.ControlPlane.Count = 3
		s.Contains(s.Converge().Text(), "its place in etcd, which it has left")
	})
}

func TestAnOldSecretGoesEvenIfTheCLIWasKilledAtTheLastNode(t *testing.T) {
	spec := onLocal(1, 1)
	spec.Pools[0].Secret = "old"
	sim.Simulate(t, spec, func(s *sim.Sim) {
		s.Spec.Pools[0].Secret = "new"
		s.Fails(killedAt("PATCH /api/v1/nodes/sim-web-1"))
		text := s.Converge().Text()
		s.Contains(text, "stored Revisions", "- Revision web-", "no node changes in place")
	})
}

func TestAFailedRolloutLeavesNothingToDo(t *testing.T) {
	for name, spec := range map[string]sim.Spec{"local": onLocal(1, 2), "aws": onAWS(2, 3)} {
		for _, file := range []string{sim.Bad, sim.BadLater} {
			t.Run(name+" "+file, func(t *testing.T) {
				spec.Pools = slices.Clone(spec.Pools)
				sim.Simulate(t, spec, func(s *sim.Sim) {
					good := s.Spec.Pools[0]
					s.Spec.Flag, s.Spec.Pools[0].File, s.Spec.Pools[0].Secret = "2h", file, "never in force"
					s.Fails(sim.Command{}, "that had the change went back", "sim-control-plane-1", "The cluster is healthy.")
					s.Spec.Flag, s.Spec.Pools[0] = "", good
					s.IsConverged()
				})
			})
		}
	}
}

func TestAOneWayChangeStays(t *testing.T) {
	sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
		s.Spec.Upgraded, s.Spec.Pools[0].File = true, sim.Bad
		s.Fails(sim.Command{}, "x sim-web-1 reverted", "The change is one-way, so it stays on sim-control-plane-1;")
		s.Spec.Pools[0].File = ""
		s.Converge()
	})
}

func TestANodeThatFailsItsChecksIsNoCanary(t *testing.T) {
	sim.Simulate(t, onLocal(1, 2), func(s *sim.Sim) {
		s.BreakChecks("sim-web-1")
		s.Spec.Pools[0].File = "new"
		s.Contains(strings.Join(s.Converge().Warnings, "\n"), "sim-web-1 is no canary, and changes later: check dns failed")
	})
}

func TestAnAgentOfAnotherProtocolIsTakenOverInItsTurn(t *testing.T) {
	sim.Simulate(t, onLocal(1, 2), func(s *sim.Sim) {
		s.Downgrade("sim-control-plane-1")
		s.Downgrade("sim-web-1")
		s.Spec.Pools[0].File = "new"
		s.Contains(s.Must(sim.Command{}).Text(), "~ agent", "~ the key that verifies orders", "/etc/")
		s.IsConverged()
	})
}

func TestAnExpiredCertificateIsIssuedAnew(t *testing.T) {
	sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
		s.Expire("sim-web-1")
		s.Contains(s.Converge().Text(), "restart kubelet.service", "kubelet's certificate")
	})
}

func TestDriftOfSlipwaysOwnObjectsIsMended(t *testing.T) {
	sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
		s.Delete("DaemonSet", "kube-system", "kube-proxy")
		s.Delete("Role", "kube-system", "slipway:checks")
		s.Delete("RoleBinding", protocol.Namespace, "pool-web")
		s.Put(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: coredns, namespace: kube-system},
  spec: {replicas: 3, template: {spec: {containers: [{name: coredns, image: other}]}}}}`)
		s.Put("{apiVersion: v1, kind: ConfigMap, metadata: {name: coredns, namespace: kube-system}, data: {Corefile: mine}}")
		s.Fails(reloadOnly(), "cluster DNS and proxy needs a restart")
		s.Contains(s.Converge().Text(), "+ DaemonSet kube-system/kube-proxy", "~ Deployment kube-system/coredns", "restart coredns",
			"+ Role kube-system/slipway:checks", "may be read by the pool's nodes, and by no others", "2 objects will be created, 1 changed.")
		corefile, replicas := s.Field("ConfigMap", "kube-system", "coredns", "data", "Corefile"), s.Field("Deployment", "kube-system", "coredns", "spec", "replicas")
		if corefile != "mine" || replicas != int64(3) {
			s.T.Errorf("the user's tuning became %v and %v", corefile, replicas)
		}
	})
}

func TestRightsThatCannotBeGrantedWaitForTheControlPlanesChange(t *testing.T) {
	sim.Simulate(t, onLocal(1, 0), func(s *sim.Sim) {
		s.Delete("Role", "kube-system", "slipway:checks")
		s.Spec.Flag = "2h"
		command := sim.Command{Fault: sim.Fault{Kind: sim.Refused,
			Call: sim.Call{Name: "PATCH /apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/roles/slipway:checks", Nth: 1, Writes: true}}}
		s.Must(command)
		s.IsConverged()
	})
}

func TestAnAddonThatBreaksTheClusterIsRestored(t *testing.T) {
	sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
		s.Spec.Addon = []string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: " + sim.Bad + "}}"}
		s.Fails(sim.Command{}, "x add-on app reverted", "check dns failed", "The cluster is healthy.")
		s.Spec.Addon = nil
		s.IsConverged()
	})
}

func TestAWSAuthKeepsTheEntriesOfOthers(t *testing.T) {
	sim.Simulate(t, sim.Spec{Provider: "eks", Pools: web(0)}, func(s *sim.Sim) {
		s.Put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: aws-auth, namespace: kube-system},
  data: {mapRoles: "- {rolearn: 'arn:aws:iam::111122223333:role/Theirs', username: theirs}\n"}}`)
		entries := func() string { return s.Field("ConfigMap", "kube-system", "aws-auth", "data", "mapRoles").(string) }
		s.Spec.More = `authentication: {aws: {backendMode: EKSConfigMap, identityMappings: [{arn: "arn:aws:iam::111122223333:role/Ours", username: ours}]}}`
		s.Converge()
		s.Contains(entries(), "role/Ours", "role/Theirs")
		s.Spec.More = ""
		s.Converge()
		s.Contains(entries(), "role/Theirs")
		if strings.Contains(entries(), "Ours") {
			s.T.Error(entries())
		}
	})
}

func TestARestoreDropsTheNodesOfMachinesThatAreGone(t *testing.T) {
	sim.Simulate(t, onLocal(1, 2), func(s *sim.Sim) {
		backup := s.Backup()
		s.Spec.Pools[0].Count = 1
		s.Converge()
		s.Spec.Pools[0].Unit = "new"
		text := s.Must(sim.Command{Restore: backup}).Text()
		s.Contains(text, "- machine sim-control-plane-1", "restore will make the cluster sim anew from the backup, with 1 new node.")
		if strings.Index(text, "unit app.service") < strings.Index(text, "the backup's Nodes") {
			s.T.Errorf("the worker changes before the cluster is back:\n%s", text)
		}
		s.IsConverged()
	})
}

func TestANodeCommandNamesAnUnknownNodeAndListsMachinesOnce(t *testing.T) {
	sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
		s.Fails(sim.Command{Reboot: "web-2"}, `the cluster sim has no node "web-2"`)
		for _, call := range s.Must(sim.Command{Reboot: "web-1", PlanOnly: true}).Calls {
			if call.Name == "list machines" && call.Nth > 1 {
				s.T.Error("the machines were listed twice, and a node may end in between")
			}
		}
	})
}
