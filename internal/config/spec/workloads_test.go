package spec_test

import (
	"testing"

	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
)

func TestBadPlatformAndCoreSettingsAreRefused(t *testing.T) {
	const onHosts = "\n  provider: {ssh: {}}\n  controlPlane: {hosts: [10.0.0.11]}"
	for _, c := range []struct{ fields, want string }{
		{"platform: {storage: maybe}", "c.yaml:5:14: spec.platform.storage: must be true, false or a mapping of settings"},
		{"platform: {storage: {path: /var/lib/kubelet/volumes}}", "c.yaml:5:24: spec.platform.storage.path: lies in /var/lib/kubelet, which is not kept; choose another directory"},
		{"platform: {loadBalancer: true}" + onHosts, "c.yaml:5:14: spec.platform.loadBalancer.addresses: is required on ssh; name free addresses of the hosts' subnet, as in loadBalancer: {addresses: [10.0.0.240/28]}"},
		{"platform: {loadBalancer: {addresses: [10.0.0.0/28]}}" + onHosts, "c.yaml:5:41: spec.platform.loadBalancer.addresses[0]: 10.0.0.0/28 overlaps the host 10.0.0.11; choose addresses that nothing else has"},
		{"platform: {loadBalancer: {addresses: [10.0.0.241/28]}}" + onHosts, "c.yaml:5:41: spec.platform.loadBalancer.addresses[0]: 10.0.0.241/28 does not start at its range's first address; write 10.0.0.240/28"},
		{"platform: {loadBalancer: {addresses: [10.0.0.250-10.0.0.240]}}", "c.yaml:5:41: spec.platform.loadBalancer.addresses[0]: \"10.0.0.250-10.0.0.240\" is not a range of IPv4 addresses; write one like 10.0.0.240/28 or 10.0.0.240-10.0.0.250"},
		{"platform: {loadBalancer: {addresses: [10.244.1.0/24]}}", "c.yaml:5:41: spec.platform.loadBalancer.addresses[0]: 10.244.1.0/24 overlaps kubernetes.podCIDR 10.244.0.0/16; choose addresses that nothing else has"},
		{"kubernetes: {kubeProxy: {enabled: false}}", "c.yaml:5:28: spec.kubernetes.kubeProxy.enabled: no Service works without a proxy; add what replaces it under addons"},
		{"kubernetes: {kubeProxy: {mode: userspace}}", "c.yaml:5:28: spec.kubernetes.kubeProxy.mode: unknown value \"userspace\"; the choices are nftables, iptables, ipvs"},
		{"kubernetes: {kubeProxy: {conntrak: {}}}", "c.yaml:5:28: spec.kubernetes.kubeProxy.conntrak: unknown field; did you mean conntrack?"},
		{"kubernetes: {kubeProxy: {clusterCIDR: 10.0.0.0/8}}", "c.yaml:5:28: spec.kubernetes.kubeProxy.clusterCIDR: is set by Slipway; remove it"},
		{"kubernetes: {dns: {replicas: 0}}", "c.yaml:5:22: spec.kubernetes.dns.replicas: must be 1 or more"},
		{"kubernetes: {dns: {forward: {'corp {': [10.0.0.2]}}}", "c.yaml:5:32: spec.kubernetes.dns.forward.corp {: \"corp {\" is not a domain; write one like corp.example"},
		{"kubernetes: {dns: {forward: {corp.example: [ns1.example]}}}", "c.yaml:5:47: spec.kubernetes.dns.forward.corp.example[0]: \"ns1.example\" is not a name server; write one like 10.0.0.2 or 10.0.0.2:5353"},
		{"kubernetes: {dns: {forward: {corp.example: [10.96.0.10]}}}", "c.yaml:5:47: spec.kubernetes.dns.forward.corp.example[0]: 10.96.0.10 is cluster DNS itself, so queries would loop; name an address that pods can reach"},
		{"kubernetes: {dns: {forward: {cluster.local: [10.0.0.2]}}}", "c.yaml:5:32: spec.kubernetes.dns.forward.cluster.local: would hide the cluster's own names; name a narrower domain"},
		{"controlPlane: {etcd: {args: {data-dir: /tmp}}}", "c.yaml:5:32: spec.controlPlane.etcd.args.data-dir: is set by Slipway; remove it"},
		{"controlPlane: {etcd: {args: {quota-backend-bytes: 8Gi}}}", "c.yaml:5:32: spec.controlPlane.etcd.args.quota-backend-bytes: \"8Gi\" is not a number of bytes; write 8 GiB as 8589934592"},
		{"addons: [{name: a, helm: {chart: c}, kustomize: k}]", "c.yaml:5:12: spec.addons[0]: has helm and kustomize; keep one"},
		{"addons: [{name: a, helm: {repo: 'https://charts.test', chart: c, version: '^1'}}]", "c.yaml:5:68: spec.addons[0].helm.version: must be one exact version, like 1.2.3, so that the chart cannot change unseen"},
		{"addons: [{name: a, helm: {repo: 'https://me:pw@charts.test', chart: c, version: 1.0.0}}]", "c.yaml:5:29: spec.addons[0].helm.repo: holds a login, which would be stored with the state; pull the chart with helm, and name its .tgz"},
		{"addons: [{name: a, helm: {chart: 'https://charts.test/c.tgz'}}]", "c.yaml:5:29: spec.addons[0].helm.chart: is an address; put the repository under repo, and the chart's name here"},
	} {
		t.Run(c.fields, func(t *testing.T) {
			_, problems := compiletest.Load(t, c.fields)
			problemtest.Expect(t, problems, c.want)
		})
	}
}
