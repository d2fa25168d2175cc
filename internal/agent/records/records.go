package records

import (
	"os"
	"slices"
	"strings"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
)

// Identity says which node of which cluster the machine is.
func (r Root) Identity() File[protocol.Identity] {
	return File[protocol.Identity](r.Path(paths.Identity))
}

const enrolledPath = paths.DataDir + "/enrolled"

// IsEnrolled is false if the enrolment has not begun, or was interrupted.
func (r Root) IsEnrolled() bool { return r.Has(enrolledPath) }

// MarkEnrolled is the last step of an enrolment.
func (r Root) MarkEnrolled() error { return r.WriteFile(enrolledPath, []byte("{}"), 0o600) }

// Acknowledged holds the sequence of the last order whose revert a later apply has made good.
func (r Root) Acknowledged() File[int64] {
	return File[int64](r.Path(paths.DataDir + "/acknowledged.json"))
}

// Progress holds the service's latest report on the order that it is carrying out.
func (r Root) Progress() File[protocol.Report] {
	return File[protocol.Report](r.Path(paths.RunDir + "/progress.json"))
}

// BootReport says how the work of this boot went.
func (r Root) BootReport() File[protocol.Report] {
	return File[protocol.Report](r.Path(paths.RunDir + "/boot.json"))
}

// Etcd holds how the service last found the node's member. That is nil if the member did not answer.
func (r Root) Etcd() File[*protocol.Store] {
	return File[*protocol.Store](r.Path(paths.RunDir + "/etcd.json"))
}

const controlPlanePath = paths.DataDir + "/control-plane"

// ControlPlane returns the addresses of the control-plane nodes, as last heard.
func (r Root) ControlPlane() []string {
	data, _ := os.ReadFile(r.Path(controlPlanePath)) // A node that is not enrolled knows none.
	return strings.Fields(string(data))
}

// SetControlPlane remembers those addresses for the balancer and the next boot. It ignores an empty list.
func (r Root) SetControlPlane(addresses []string) error {
	addresses = slices.Sorted(slices.Values(addresses))
	if len(addresses) == 0 || slices.Equal(addresses, r.ControlPlane()) {
		return nil
	}
	return r.WriteFile(controlPlanePath, []byte(strings.Join(addresses, "\n")+"\n"), 0o644)
}
