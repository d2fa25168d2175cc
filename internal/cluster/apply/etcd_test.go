package apply_test

import (
	"testing"

	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/node/keyring"
)

func TestMembersThatDisagreeStopEveryPlan(t *testing.T) {
	sim.Simulate(t, onLocal(3, 1), func(s *sim.Sim) {
		backup := s.Backup()
		s.StartEmptyEtcd("sim-control-plane-1")
		for _, command := range []sim.Command{{}, {Replace: "control-plane-2"}, {Reboot: "web-1"}, {Rotate: keyring.CA}, {Restore: backup}} {
			s.Fails(command, "etcd's members disagree on their cluster: sim-control-plane-1 is in one of [sim-control-plane-1], "+
				"and sim-control-plane-2 is in one of [sim-control-plane-1 sim-control-plane-2 sim-control-plane-3]")
		}
		s.SetPower("sim-control-plane-1", false)
		s.Must(sim.Command{Replace: "control-plane-1", Force: true})
		s.IsConverged()
	})
}
