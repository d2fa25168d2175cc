//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"slipway/test/sshbed"
)

// hostBed is a cluster on bare hosts.
type hostBed struct {
	*cluster
	hosts  *sshbed.Bed
	prefix string
	ids    map[string]string
}

func newHostBed(t *testing.T, name string, network int) *hostBed {
	t.Helper()
	b := &hostBed{prefix: fmt.Sprintf("10.214.%d.", network)}
	// Registered before the cluster's own, so that it runs after the delete.
	t.Cleanup(func() {
		if b.ids != nil && (!t.Failed() || os.Getenv("SLIPWAY_E2E_KEEP") == "") {
			check(t, b.hosts.Close(context.Background()))
		}
	})
	b.cluster = newCluster(t, name, network)
	b.hosts = &sshbed.Bed{Engine: engineName, Repository: root, Dir: b.dir, Network: "slipway-test-" + name, Prefix: b.prefix}
	check(t, b.hosts.Start(t.Context()))
	b.ids = b.hosts.Containers
	b.edit(t, fmt.Sprintf("{local: {isolated: true, subnet: %s0/24}}", b.prefix), sshbed.Provider)
	return b
}

// add boots a host, trusts its key, and returns its address.
func (b *hostBed) add(t *testing.T, number int) string {
	t.Helper()
	address, err := b.hosts.Add(t.Context(), number)
	check(t, err)
	return address
}

// inside runs a script on a host without SSH or Slipway.
func (b *hostBed) inside(t *testing.T, address, script string) string {
	t.Helper()
	return strings.TrimSpace(b.engine(t, "exec", b.ids[address], "sh", "-ec", script))
}
