package compile_test

import (
	"testing"

	"slipway/internal/config/compile/compiletest"
)

func TestKubeletAsksForAServingCertificateUnlessToldNotTo(t *testing.T) {
	for fields, want := range map[string]bool{"node: {}": true, "node: {kubelet: {serverTLSBootstrap: false}}": false} {
		var config struct{ ServerTLSBootstrap bool }
		decodeFile(t, controlPlane(t, fields), "/var/lib/kubelet/config.yaml", &config)
		expect(t, config.ServerTLSBootstrap, want)
	}
}

func TestAHostedKubeletRunsStaticPods(t *testing.T) {
	desired := compiletest.Compile(t, "provider: {eks: {region: eu-west-1}}\n  state: s3://bucket/state\n  pools: [{name: workers, count: 1}]")
	var config map[string]any
	decodeFile(t, desired.Pool("workers").Revision, "/etc/kubernetes/kubelet/config.json.d/90-slipway.conf", &config)
	expect(t, config, map[string]any{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
		"staticPodPath": "/etc/kubernetes/manifests"})
}
