package host

import (
	"net"
	"slices"
	"time"

	"slipway/internal/node/protocol"
)

// FollowControlPlane takes the addresses that the API names. It also keeps those that still answer, and a member its own:
// after a restore, the API names the backup's machines until it knows the new ones.
func (m *Machine) FollowControlPlane(named []string) error {
	return m.Root.SetControlPlane(withAnswering(named, m.Root.ControlPlane(), func(address string) bool {
		if address == m.Identity.Address {
			return true
		}
		conn, err := net.DialTimeout("tcp", net.JoinHostPort(address, protocol.APIServerPort), time.Second)
		if err == nil {
			conn.Close()
		}
		return err == nil
	}))
}

func withAnswering(named, known []string, answers func(address string) bool) []string {
	if len(named) == 0 {
		return known
	}
	return append(slices.DeleteFunc(known, func(address string) bool { return slices.Contains(named, address) || !answers(address) }), named...)
}
