package host

import (
	"context"
	"os"
	"strings"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/kube"
	"slipway/internal/node/versions"
	"slipway/internal/sys/retry"
)

// renewalGap is a little more than a leader's two seconds between renewals.
const renewalGap = 2500 * time.Millisecond

// releaseLeases frees the leases of components that have just been stopped. They do not do so themselves,
// and the cluster would go without its controllers or its scheduler for 15 seconds.
func (m *Machine) releaseLeases(ctx context.Context, components ...string) {
	admin, err := kube.ForControlPlane()
	hostname, _ := os.Hostname() // Without it, no holder matches.
	for _, name := range components {
		if err == nil && len(m.Root.ControlPlane()) > 1 && (name == versions.ControllerManager || name == versions.Scheduler) {
			go releaseLease(ctx, admin.Leases(meta.NamespaceSystem), name, hostname)
		}
	}
}

// releaseLease leaves a lease that is still renewed, since another member may have the same host name.
// If it fails, the lease runs out as usual.
func releaseLease(ctx context.Context, leases kube.LeaseStore, name, hostname string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	lease, err := leases.Get(ctx, name, meta.GetOptions{})
	if err != nil || lease.Spec.HolderIdentity == nil || !strings.HasPrefix(*lease.Spec.HolderIdentity, hostname+"_") {
		return
	}
	if retry.Sleep(ctx, renewalGap) {
		lease.Spec.HolderIdentity = new("")
		_, _ = leases.Update(ctx, lease, meta.UpdateOptions{}) // A renewal since the Get makes this a conflict.
	}
}
