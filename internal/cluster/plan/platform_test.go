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
		s.Spec.More, s.Spec.Addon = "platform: {networkPolicy: false}", []string{policy + "ours}}"}
		warns("NetworkPolicy default/ours is" + advice)
		s.Put(policy + "by-hand}}")
		warns("NetworkPolicy default/by-hand and 1 more are" + advice)
		s.Spec.Addon = nil
		warns("NetworkPolicy default/by-hand is" + advice)
	})
}

func TestAPolicyIsEnforcedOrRefused(t *testing.T) {
	sim.Simulate(t, local(1), func(s *sim.Sim) {
		isRefused := func() bool {
			return s.Field("ValidatingAdmissionPolicyBinding", "", "slipway-policy-guard", "spec") != nil
		}
		if !isRefused() {
			t.Error("a new cluster accepts policies that nothing enforces")
		}
		// The simulation's bundle lacks the firewall's image, which shows that it is wanted.
		s.Spec.Addon = []string{"{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {namespace: default, name: ours}}"}
		s.Fails(sim.Command{}, "has no image docker.io/cloudnativelabs/kube-router:")
		s.Spec.More = "platform: {networkPolicy: false}"
		s.Converge()
		if isRefused() {
			t.Error("networkPolicy: false leaves the guard")
		}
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
