package spec_test

import (
	"testing"

	"slipway/internal/config/problem/problemtest"
)

func TestAnUnquotedVersionIsReadAsTyped(t *testing.T) {
	for text, want := range map[string]string{"1.34": "1.34", `"1.34"`: "1.34", "v1.34.3": "1.34.3"} {
		problemtest.Equal(t, mustLoad(t, "kubernetes: {version: "+text+"}").Cluster.Spec.Kubernetes.Wanted().String(), want)
	}
}

func TestBadVersionsAndRangesAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"too new", "kubernetes: {version: 1.40}", "<stdin>:5:16: spec.kubernetes.version: version 1.40 is not supported; use 1.33 to 1.37"},
		{"no version", "kubernetes: {version: latest}", `<stdin>:5:16: spec.kubernetes.version: "latest" is not a version; write one like 1.34 or 1.34.3`},
		{"overlap", "kubernetes: {podCIDR: 10.96.0.0/16}", "<stdin>:5:16: spec.kubernetes.podCIDR: 10.96.0.0/16 overlaps serviceCIDR 10.96.0.0/12; choose ranges that are apart"},
		{"subnet among the pods", "provider: {local: {subnet: 10.244.7.0/24}}", "<stdin>:5:22: spec.provider.local.subnet: 10.244.7.0/24 overlaps kubernetes.podCIDR 10.244.0.0/16; choose ranges that are apart"},
		{"pods over the default subnet", "kubernetes: {podCIDR: 10.192.0.0/10}", "<stdin>:4:1: spec.provider.local.subnet: 10.213.0.0/16 overlaps kubernetes.podCIDR 10.192.0.0/10; choose ranges that are apart"},
		{"host among the Services", "provider: {ssh: }\n  controlPlane: {hosts: [10.100.0.5]}", "<stdin>:6:26: spec.controlPlane.hosts[0]: 10.100.0.5/32 overlaps kubernetes.serviceCIDR 10.96.0.0/12; choose ranges that are apart"},
		{"IPv6", "kubernetes: {podCIDR: 'fd00::/48'}", `<stdin>:5:16: spec.kubernetes.podCIDR: "fd00::/48" is not an IPv4 range; write one like 10.244.0.0/16`},
		{"host bits", "kubernetes: {podCIDR: 10.244.1.0/16}", "<stdin>:5:16: spec.kubernetes.podCIDR: 10.244.1.0/16 does not start at its range's first address; write 10.244.0.0/16"},
		{"too wide", "kubernetes: {serviceCIDR: 11.0.0.0/8}", "<stdin>:5:16: spec.kubernetes.serviceCIDR: 11.0.0.0/8 has the wrong size; use /12 to /28"},
		{"too few nodes", "kubernetes: {podCIDR: 10.244.0.0/23}\n  pools: [{name: a, count: 2}]", "<stdin>:5:16: spec.kubernetes.podCIDR: has room for 2 nodes, but the cluster has 3; use a wider range"},
		{"short certificates", "kubernetes: {certificateLifetime: 1m}", "<stdin>:5:16: spec.kubernetes.certificateLifetime: leaves no time to renew; use 2m or more"},
	})
}

func TestBadPoolsAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"even control plane", "controlPlane: {count: 2}", "<stdin>:5:18: spec.controlPlane.count: 2 nodes make no good quorum, as an even number survives no more failures than one fewer; use 1, 3 or 5"},
		{"no control plane", "controlPlane: {count: 0}", "<stdin>:5:18: spec.controlPlane.count: a control plane cannot have 0 nodes; use 1, 3 or 5"},
		{"reserved name", "pools: [{name: control-plane}]", "<stdin>:5:12: spec.pools[0].name: control-plane is the control plane's name; configure it under spec.controlPlane"},
		{"negative", "pools: [{name: a, count: -1}]", "<stdin>:5:21: spec.pools[0].count: cannot be negative"},
		{"too many", "pools: [{name: a, count: 200}]", "<stdin>:5:3: spec.pools: have 201 nodes, but a local cluster has room for 200"},
		{"label", "pools: [{name: a, labels: {tier: a b}}]", `<stdin>:5:30: spec.pools[0].labels.tier: "a b" is not a valid value; use at most 63 letters, digits and inner . _ -`},
		{"own label", "pools: [{name: a, labels: {slipway/pool: b}}]", "<stdin>:5:30: spec.pools[0].labels.slipway/pool: is set for each node already; use another key"},
		{"taint", "pools: [{name: a, taints: ['a=b', 'a:NoSchedul']}]", `<stdin>:5:30: spec.pools[0].taints[0]: "a=b" has no effect; write it like batch=true:NoSchedule
<stdin>:5:37: spec.pools[0].taints[1]: unknown effect "NoSchedul"; did you mean NoSchedule?`},
		{"rollout", "pools: [{name: a, rollout: {maxUnavailable: 0%, drainTimeout: 10}}]", `<stdin>:5:31: spec.pools[0].rollout.maxUnavailable: must be a number from 1 up, or a percentage from 1% to 100%
<stdin>:5:51: spec.pools[0].rollout.drainTimeout: "10" is not a positive duration; write one like 30s, 10m or 1h`},
	})
}

func TestBadBackupsAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"too often", "backup: {every: 5s}", "<stdin>:5:12: spec.backup.every: would keep etcd busy; use 30s or more"},
		{"a copy of none", "backup: {every: 0s, to: s3://acme}", "<stdin>:5:23: spec.backup.to: has no effect while every is 0s"},
		{"a copy off S3", "backup: {to: /mnt/backups}", "<stdin>:5:12: spec.backup.to: is not in S3; write it like s3://acme-backups/prod"},
		{"a store with no folder", "backup: {endpoint: 'https://s3.test'}", "<stdin>:5:12: spec.backup.endpoint: has no effect without to"},
		{"a login in plans", "backup: {to: s3://acme, credentials: {file: login}}",
			"<stdin>:5:27: spec.backup.credentials: must be secret, and the CLI needs it too; use secretFile, env or secret"},
		{"keeps none", "backup: {every: 1h, keep: 0}", "<stdin>:5:23: spec.backup.keep: must be 1 or more, and needs every"},
		{"a private key is not quoted", "backup: {recipients: [AGE-SECRET-KEY-1MARKER]}", "<stdin>:5:25: spec.backup.recipients[0]: is not an age public key; those start with age1"},
	})
}

func TestBadComponentSettingsAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"dashes", "controlPlane: {apiServer: {args: {--v: 2}}}", "<stdin>:5:37: spec.controlPlane.apiServer.args.--v: starts with a dash; write v"},
		{"no value", "controlPlane: {scheduler: {args: {profiling: }}}", `<stdin>:5:37: spec.controlPlane.scheduler.args.profiling: has no value; write true for a switch, or "" for an empty value`},
		{"name with a path", "controlPlane: {apiServer: {files: [{name: ../a, content: x}]}}", `<stdin>:5:39: spec.controlPlane.apiServer.files[0].name: "../a" is not a valid name; use letters, digits and . _ -, and start with no dot or dash`},
		{"relative volume", "controlPlane: {apiServer: {extraVolumes: [{hostPath: run/kms}]}}", `<stdin>:5:46: spec.controlPlane.apiServer.extraVolumes[0].hostPath: "run/kms" is not an absolute path; start it with /`},
	})
}
