package compile_test

import (
	"strings"
	"testing"
)

// An earlier agent's manifest is made again only if its kubeadm config changes.
func TestOnlyFlagsThatKubeadmWouldReorderMarkTheConfig(t *testing.T) {
	for args, want := range map[string]string{
		"{}":                               "",
		"{service-account-issuer: [a, b]}": "",
		"{service-account-issuer: [b, a]}": "# These flags keep the order of their values: service-account-issuer\n",
	} {
		config := fileAt(t, controlPlane(t, apiServer("args: "+args)), "/etc/slipway/kubeadm/kube-apiserver.yaml")
		comment, _, _ := strings.Cut(string(config.Content), "apiServer:")
		expect(t, comment, want)
	}
}

func TestTheAgentFindsEachComponentsFlagsInOrder(t *testing.T) {
	const args = "{args: {vmodule: [b=1, a=1]}}"
	r := controlPlane(t, "controlPlane: {apiServer: "+args+", controllerManager: "+args+", scheduler: "+args+"}")
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		settings, err := r.Settings(name)
		expect(t, err, nil)
		expect(t, settings.Values("vmodule"), []string{"b=1", "a=1"})
	}
}
