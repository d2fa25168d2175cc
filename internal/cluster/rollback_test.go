package cluster_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"slipway/internal/cluster"
	"slipway/internal/cluster/client"
	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/config/problem/problemtest"
)

func withFile(content string) sim.Spec {
	return sim.Spec{Pools: []sim.Pool{{Name: "web", Count: 2, File: content, Secret: "first-secret"}}}
}

func applyFile(s *sim.Sim, content string) {
	s.Spec.Pools[0].File = content
	s.Converge()
}

// rollBack demands that the cluster then has the given file.
func rollBack(s *sim.Sim, how cluster.Rollback, content string) sim.Result {
	s.T.Helper()
	result := s.Must(sim.Command{Rollback: &how})
	s.Spec.Pools[0].File = content
	s.IsConverged()
	return result
}

func results(s *sim.Sim) string {
	var lines []string
	for _, entry := range s.History() {
		lines = append(lines, fmt.Sprint(entry.Number, " ", entry.Command, " ", entry.Result, ": ", entry.Summary))
	}
	return strings.Join(lines, "\n")
}

func TestHistoryHasEachRunThatChangesSomething(t *testing.T) {
	sim.Simulate(t, withFile("one"), func(s *sim.Sim) {
		s.Must(sim.Command{})
		s.Spec.Pools[0].File = sim.Bad
		s.Fails(sim.Command{}, "reverted")
		s.Spec.Pools[0].File = "two"
		s.Try(sim.Command{Fault: sim.Fault{Call: sim.Call{Name: "PATCH /api/v1/nodes/sim-web-2", Nth: 1, Writes: true}, Kind: sim.Killed}})
		s.Converge()
		s.Must(sim.Command{Reboot: "web-1"})
		problemtest.Equal(s.T, results(s), `1 apply succeeded: 3 nodes
2 apply failed: ~ /etc/app.conf
3 apply interrupted: ~ /etc/app.conf
4 apply succeeded: ~ the last apply
5 node reboot sim-web-1 succeeded: 1 node`)
		failed := s.History()[1]
		s.Contains(failed.Error, "sim-web-1 reverted")
		problemtest.Equal(s.T, fmt.Sprint(failed.Steps[0].Result, ", ", failed.Steps[1].Result), "failed, not run")
		s.Fails(sim.Command{Rollback: &cluster.Rollback{Number: 3}}, "entry 3 did not succeed; choose one that did")
		s.Fails(sim.Command{Rollback: &cluster.Rollback{Number: 5}}, "entry 5 is of slipway node reboot sim-web-1, which takes no spec")
		s.Fails(sim.Command{Rollback: &cluster.Rollback{Number: 6}}, "the history has no entry 6")
	})
}

func TestTheDefaultIsTheLastGoodEntryBeforeThePresent(t *testing.T) {
	sim.Simulate(t, withFile("one"), func(s *sim.Sim) {
		s.Fails(sim.Command{Rollback: &cluster.Rollback{}}, "the cluster is as entry 1 left it, and the history has no earlier spec to go back to")
		applyFile(s, "two")
		// Neither a mended hand edit nor the same spec in other words is something to go back from.
		s.EditByHand("sim-web-1", "/etc/app.conf")
		s.Converge()
		s.Spec.More = "deletionProtection: false"
		s.Converge()
		rollBack(s, cluster.Rollback{}, "one")
		rollBack(s, cluster.Rollback{}, "two")

		// Half of an interrupted change is.
		s.Spec.Pools[0].File = "three"
		s.Try(sim.Command{Fault: sim.Fault{Call: sim.Call{Name: "PATCH /api/v1/nodes/sim-web-1", Nth: 1, Writes: true}, Kind: sim.Killed}})
		rollBack(s, cluster.Rollback{}, "two")

		// A change that was reverted has left nothing to go back from.
		s.Spec.Pools[0].File = sim.Bad
		s.Fails(sim.Command{}, "reverted")
		for range 2 {
			s.Contains(rollBack(s, cluster.Rollback{}, "two").Text(), "No changes.")
		}
	})
}

func TestARollbackBringsPoolsAndAddonsBack(t *testing.T) {
	for _, provider := range []string{"local", "aws"} {
		first := withFile("one")
		first.Provider, first.Flag, first.Addon = provider, "1h", []string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}"}
		sim.Simulate(t, first, func(s *sim.Sim) {
			s.Spec = sim.Spec{Provider: provider, Flag: "2h", Pools: []sim.Pool{{Name: "other"}}, Addon: []string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}"}}
			s.Converge()
			s.Spec = first
			s.Fails(sim.Command{Rollback: &cluster.Rollback{}}, "a rollback to entry 1 would cross what cannot be undone; nothing was changed:\n  entry 2, web: - node ")
			rollBack(s, cluster.Rollback{CrossOneWay: true}, "one")
		})
	}
}

func TestOnlyAOneWayStepThatMayHaveRunIsInTheWay(t *testing.T) {
	sim.Simulate(t, withFile("one"), func(s *sim.Sim) {
		applyFile(s, "two")
		s.Spec.ControlPlane.File, s.Spec.Pools[0].MoreNode = sim.Bad, "hooks: [{name: format, script: mkfs}]"
		s.Fails(sim.Command{}, "sim-control-plane-1 reverted")
		s.Spec = withFile("two")
		rollBack(s, cluster.Rollback{Number: 1}, "one")

		s.Spec.Pools[0].MoreNode = "hooks: [{name: format, script: mkfs}]"
		s.Converge()
		s.Fails(sim.Command{Rollback: &cluster.Rollback{}}, "entry 5, web: + hook format", "slipway spec 4", "--cross-one-way")
	})
}

func TestNoFlagCrossesAnUpgrade(t *testing.T) {
	sim.Simulate(t, withFile("one"), func(s *sim.Sim) {
		s.Spec.Upgraded = true
		s.Converge()
		s.Fails(sim.Command{Rollback: &cluster.Rollback{}}, "~ Kubernetes 1.33", "only slipway restore goes back")
		s.Fails(sim.Command{Rollback: &cluster.Rollback{CrossOneWay: true}}, "there is no downgrade")
	})
}

func TestARollbackTakesTheSecretsOfNow(t *testing.T) {
	sim.Simulate(t, withFile("one"), func(s *sim.Sim) {
		applyFile(s, "two")
		s.Spec.Pools[0].Secret = ""
		s.Contains(strings.Join(s.Must(sim.Command{Rollback: &cluster.Rollback{}, PlanOnly: true}).Warnings, "\n"), "Secret kube-system/web key token is out of reach, but the cluster has")
		s.Spec.Pools[0].Secret = "second-secret"
		applyFile(s, "three")
		s.Spec.Pools[0].Secret = ""
		s.Fails(sim.Command{Rollback: &cluster.Rollback{}}, "cannot go back to entry 2; nothing was changed", "is out of reach, and the nodes do not have")
		s.Spec.Pools[0].Secret = "second-secret"
		s.Contains(strings.Join(rollBack(s, cluster.Rollback{}, "two").Warnings, "\n"), "Secret kube-system/web key token has changed since then")
	})
}

func troubles(s *sim.Sim) (text string) {
	s.With(sim.Command{}, func(ctx context.Context, options client.Options) error {
		c, err := cluster.Open(ctx, options, nil)
		if err != nil {
			s.T.Fatal(err)
		}
		status, err := c.Status(ctx)
		if err != nil {
			s.T.Fatal(err)
		}
		text = strings.Join(status.Troubles, "\n")
		return nil
	})
	return text
}

func TestARevertIsTroubleUntilAnApplyEndsWell(t *testing.T) {
	sim.Simulate(t, withFile("one"), func(s *sim.Sim) {
		problemtest.Equal(s.T, troubles(s), "")
		s.Spec.Pools[0].File = sim.Bad + " on sim-web-2"
		s.Fails(sim.Command{}, "reverted")
		problemtest.Equal(s.T, troubles(s), `sim-web-1 did not keep its last change: the rollout failed, and took the change back
sim-web-2 did not keep its last change: health check app failed`)
		applyFile(s, "one")
		problemtest.Equal(s.T, troubles(s), "")
		s.SetPower("sim-control-plane-1", false)
		problemtest.Equal(s.T, troubles(s), "the API is down\nsim-control-plane-1 is stopped")
	})
}
