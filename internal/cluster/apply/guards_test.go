package apply_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"slipway/internal/cluster"
	"slipway/internal/cluster/client"
	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/cluster/plan"
	"slipway/internal/node/keyring"
	"slipway/internal/node/protocol"
)

// everyCommand has one of each kind but a restore.
var everyCommand = []sim.Command{{}, {Replace: "control-plane-1"}, {Reboot: "control-plane-1"}, forAll(plan.VerbUpdate),
	{Rotate: keyring.CA}, {Rollback: &cluster.Rollback{Number: 1, CrossOneWay: true}}}

func status(s *sim.Sim) string {
	s.T.Helper()
	var found *cluster.Status
	if result := s.With(sim.Command{}, func(ctx context.Context, options client.Options) error {
		c, err := cluster.Open(ctx, options, nil)
		if err == nil {
			found, err = c.Status(ctx)
		}
		return err
	}); result.Err != nil {
		s.T.Fatal(result.Err)
	}
	return strings.Join(found.Troubles, "\n")
}

func TestANodeWithoutItsAgentOnlyGetsThatBack(t *testing.T) {
	for _, provider := range []string{"local", "ssh", "aws"} {
		sim.Simulate(t, on(provider, 3, 1), func(s *sim.Sim) {
			before := s.Boots()
			s.LoseAgent("sim-control-plane-2")
			s.LoseAgent(s.Nodes("web")[0])
			s.Contains(status(s), "sim-control-plane-2 has lost its agent")
			s.Fails(sim.Command{Reboot: "control-plane-2"}, "its agent is missing; slipway apply puts it back")
			s.Contains(words(s.Must(reloadOnly())), "+ the agent of sim-control-plane-2 is missing, and comes back")
			s.IsConverged()
			if !maps.Equal(s.Boots(), before) {
				t.Errorf("the boots went from %v to %v", before, s.Boots())
			}
		})
	}
}

func TestAReinstalledHostJoinsAgainUnlessItIsAnothers(t *testing.T) {
	sim.Simulate(t, on("ssh", 3, 1), func(s *sim.Sim) {
		s.Reinstall("sim-control-plane-2", false)
		s.Contains(words(s.Converge()), "- what is left of sim-control-plane-2 its Node, and any place in etcd")
		s.Reinstall("sim-control-plane-3", true)
		s.Fails(sim.Command{}, "belongs to a cluster that Slipway did not make")
		s.Fails(sim.Command{Replace: "control-plane-3", Force: true}, "cannot be made anew on its host", "nothing was changed")
		s.Spec.ControlPlane.Count = 1
		s.Converge()
	})
}

func TestAForcedReplacementLooksAtTheHostFirst(t *testing.T) {
	sim.Simulate(t, on("ssh", 3, 1), func(s *sim.Sim) {
		s.SetPower("sim-control-plane-3", false)
		s.Fails(sim.Command{Replace: "control-plane-3", Force: true}, "host control-plane-3.test is down", "put another in its place in the spec")
		s.SetPower("sim-control-plane-3", true)
		s.IsConverged()
	})
}

func TestAStateThatIsBehindTheNodesIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		later func(*sim.Sim)
		cause string
	}{
		"a change": {func(s *sim.Sim) {
			s.Spec.Pools[0].File = "new"
			s.Converge()
		}, "sim-web-1 was changed at 2000-01-01T"},
		"a rotation": {func(s *sim.Sim) {
			for range 3 {
				s.Must(sim.Command{Rotate: keyring.Encryption})
			}
		}, "sim-control-plane-1 uses the encryption key"},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
				putBack := s.CopyState()
				c.later(s)
				backup := s.Backup()
				putBack(s.World)
				for _, command := range everyCommand {
					s.Fails(command, "the state is behind the nodes: "+c.cause, "use the newest state")
				}
				s.Contains(status(s), "the state is behind the nodes")
				s.Must(sim.Command{Restore: backup})
				s.Converge()
			})
		})
	}
}

func TestAForgedReportPassesNoCanary(t *testing.T) {
	sim.Simulate(t, onLocal(1, 2), func(s *sim.Sim) {
		s.Spec.Pools[0].File = sim.Bad
		orderOf := func(node string) (order protocol.Order) {
			text, _ := s.Field("Node", "", node, "metadata", "annotations", protocol.OrderAnnotation).(string)
			_ = json.Unmarshal([]byte(text), &order)
			return order
		}
		go func() {
			for orderOf("sim-web-1").Sequence == 0 {
				time.Sleep(10 * time.Millisecond)
			}
			s.Put(fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: sim-web-1, annotations: {%s: '{"sequence": %d, "phase": "done"}'}}}`,
				protocol.ReportAnnotation, orderOf("sim-web-1").Sequence))
		}()
		s.Fails(sim.Command{}, "x sim-web-1 reverted")
		if orderOf("sim-web-2").Sequence != 0 {
			t.Error("the change reached the second node")
		}
	})
}

func TestALostQuorumIsCalledByItsName(t *testing.T) {
	sim.Simulate(t, on("ssh", 3, 1), func(s *sim.Sim) {
		const lost = "etcd has lost its quorum: it needs 2 of its 3 members"
		backup := s.Backup()
		s.SetPower("sim-control-plane-2", false)
		s.SetPower("sim-control-plane-3", false)
		s.Contains(status(s), lost)
		for _, command := range everyCommand {
			s.Fails(command, lost, "run slipway restore")
		}
		s.Spec.ControlPlane.Count = 1
		s.Must(sim.Command{Restore: backup})
		s.IsConverged()
	})
}

func TestAMemberThatIsDownIsNamedWithItsCause(t *testing.T) {
	sim.Simulate(t, onLocal(3, 1), func(s *sim.Sim) {
		const trouble = "etcd on sim-control-plane-2 is not healthy: /var/lib/etcd has lost etcd's data; if it stays so, run slipway node replace sim-control-plane-2"
		s.LoseEtcdData("sim-control-plane-2")
		result := s.Plan()
		s.Contains(status(s), trouble)
		s.Contains(strings.Join(result.Warnings, "\n"), trouble)
		s.Contains(result.Text(), "No changes. The cluster needs a look")
		s.Must(sim.Command{Replace: "control-plane-2"})
		s.IsConverged()
	})
}

func TestStatusNamesARotationThatWasInterrupted(t *testing.T) {
	sim.Simulate(t, onLocal(3, 1), func(s *sim.Sim) {
		command := killedAt("keys on sim-control-plane-2")
		command.Rotate = keyring.Encryption
		s.Fails(command)
		s.Contains(status(s), "slipway rotate encryption did not finish; run it again")
		s.Converge()
		if troubles := status(s); troubles != "" {
			t.Error(troubles)
		}
	})
}

// The world notes a member that cannot read what another writes.
func TestAMemberThatIsReplacedInASwitchOnlyReadsWithTheKey(t *testing.T) {
	for _, from := range []bool{false, true} {
		spec := onLocal(3, 0)
		spec.More = fmt.Sprintf("security: {encryptSecrets: %t}", from)
		sim.Simulate(t, spec, func(s *sim.Sim) {
			s.Spec.More = fmt.Sprintf("security: {encryptSecrets: %t}", !from)
			s.Fails(killedAt("PATCH /api/v1/nodes/sim-control-plane-1"))
			s.SetPower("sim-control-plane-3", false)
			s.Fails(sim.Command{}, "the encryption of Secrets cannot change while sim-control-plane-3 is unreachable")
			s.Must(sim.Command{Replace: "control-plane-3", Force: true})
			s.Converge()
		})
	}
}
