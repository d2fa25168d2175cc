package host

import (
	"os"
	"slices"
	"strings"

	"slipway/internal/node/paths"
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
