package compile_test

import (
	"testing"

	"slipway/internal/config/compile"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/node/versions"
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
		"staticPodPath": "/etc/kubernetes/manifests", "shutdownGracePeriod": "30s", "shutdownGracePeriodCriticalPods": "10s"})
}

func TestDefaultsThatKeepANodeAlive(t *testing.T) {
	const hosts = "provider: {ssh: {}}\n  controlPlane: {hosts: [10.0.0.1]}\n  "
	type safeguards struct {
		ShutdownGracePeriod        string
		KubeReserved, EvictionHard map[string]string
	}
	of := func(fields string, defaults versions.Defaults) (config safeguards) {
		input, problems := compiletest.Load(t, fields)
		input.Cluster.Spec.Defaults = defaults
		desired := compile.Compile(compile.Inputs{Spec: input, Kubernetes: versions.Kubernetes{Minor: 34, Patch: 3}}, problems)
		decodeFile(t, desired.Pools[0].Revision, "/var/lib/kubelet/config.yaml", &config)
		return config
	}
	expect(t, of(hosts, versions.NewestDefaults), safeguards{ShutdownGracePeriod: "30s",
		KubeReserved: map[string]string{"cpu": "100m", "memory": "256Mi", "ephemeral-storage": "1Gi", "pid": "1000"}})
	expect(t, of(hosts, 0), safeguards{})
	expect(t, of("pools: []", versions.NewestDefaults), of("pools: []", 0))
	expect(t, of(hosts+"node: {kubelet: {systemReserved: {cpu: '1'}}}", versions.NewestDefaults), safeguards{ShutdownGracePeriod: "30s"})
	expect(t, of(hosts+"node: {kubelet: {evictionHard: {memory.available: 1Gi}}}", 0).EvictionHard, map[string]string{"memory.available": "1Gi",
		"nodefs.available": "10%", "nodefs.inodesFree": "5%", "imagefs.available": "15%", "imagefs.inodesFree": "5%"})
}
