package host

import (
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/atomicfile"
)

const controlPlanePath = paths.DataDir + "/control-plane"

// ControlPlane returns the addresses of the control-plane nodes, as last heard.
func ControlPlane() []string {
	data, _ := os.ReadFile(controlPlanePath) // A node that is not enrolled knows none.
	return strings.Fields(string(data))
}

// SetControlPlane remembers those addresses for the balancer and the next boot.
func SetControlPlane(addresses []string) error {
	addresses = slices.Sorted(slices.Values(addresses))
	if len(addresses) == 0 || slices.Equal(addresses, ControlPlane()) {
		return nil
	}
	return atomicfile.Write(controlPlanePath, []byte(strings.Join(addresses, "\n")+"\n"), 0o644)
}

// FollowControlPlane takes the addresses that the API names. It also keeps those that still answer, and a member its own:
// after a restore, the API names the backup's machines until it knows the new ones.
func (m *Machine) FollowControlPlane(named []string) error {
	return SetControlPlane(withAnswering(named, ControlPlane(), func(address string) bool {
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
