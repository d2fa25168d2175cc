package aws

import (
	"slices"
	"testing"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/provider"
)

func TestTeardownClearsWhatKubernetesMadeFirst(t *testing.T) {
	r, fields := newRig(t), awsInVPC+"pools: [{name: a}]"
	must(t, r.apply(fields).Stop(t.Context(), nil))
	r.addStray()
	r.addServices()
	r.add("classic", "elsewhere", ownedTag).vpc = "vpc-other"
	r.add("balancer", "shared", "kubernetes.io/cluster/dev=shared")
	r.add("balancer", "of-prod", "kubernetes.io/cluster/prod=owned")
	r.add("group", "sg-nodes", ownedTag, "slipway/cluster=dev", "slipway/uid=uid").groups = []string{"sg-nodes", "sg-service"}
	r.addForeignInstance("kubernetes.io/cluster/prod=owned")
	p, _ := r.open(fields)
	sweep, err := p.Sweep(t.Context())
	must(t, err)
	expect(t, sweep, provider.Sweep{Deleted: services})
	expect(t, r.changes, nil)

	r.failures["slipway-dev-network"] = []string{"The vpc has dependencies."}
	problemtest.ExpectError(t, p.Teardown(t.Context()),
		"the stack slipway-dev-network is DELETE_FAILED: Culprit (AWS::Some::Thing): The vpc has dependencies; remove what still uses it, and run the command again")
	must(t, p.Teardown(t.Context()))
	must(t, p.Teardown(t.Context()))
	slices.Sort(r.changes[10:12]) // These two go at once.
	expect(t, r.changes, []string{"remove classic", "remove balancer", "remove targets", "revoke sg-service in sg-nodes", "remove sg-service", "terminate i-03",
		"resume pool-a", "delete pool-a", "terminate i-02", "delete control-plane-1", "delete control-plane", "delete etcd-1", "delete network", "delete network"})
	expect(t, len(r.stacks), 0)
	expect(t, r.warnings, nil)
}
