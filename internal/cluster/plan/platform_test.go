package plan_test

import (
	"strings"
	"testing"

	sim "slipway/internal/cluster/clustertest"
)

func TestPoliciesThatAreNotEnforcedAreNamed(t *testing.T) {
	const policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {namespace: default, name: "
	sim.Simulate(t, local(1), func(s *sim.Sim) {
		warns := func(want string) {
			t.Helper()
			if got := strings.Join(s.Converge().Plan.Warnings, "\n"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		const advice = " not enforced; turn on platform.networkPolicy, unless an add-on does it"
		s.Spec.Addon = []string{policy + "ours}}"}
		warns("NetworkPolicy default/ours is" + advice)
		s.Put(policy + "by-hand}}")
		warns("NetworkPolicy default/by-hand and 1 more are" + advice)
		s.Spec.Addon = nil
		warns("NetworkPolicy default/by-hand is" + advice)
	})
}

func TestABundleThatLacksImagesNamesThemBeforeAnyChange(t *testing.T) {
	sim.Simulate(t, local(1), func(s *sim.Sim) {
		s.Spec.More = "platform: {storage: true}"
		s.Fails(sim.Command{}, "has no image docker.io/rancher/local-path-provisioner:", "has no image docker.io/library/busybox:", "create it again from this spec")
		s.Spec.More = ""
		s.IsConverged()
	})
}
