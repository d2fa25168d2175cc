package spec_test

import (
	"testing"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/spec"
)

func TestHostsMayHaveAUserAndAPort(t *testing.T) {
	for text, want := range map[string]spec.Login{
		"10.0.0.5":                     {Name: "10.0.0.5", Port: "22"},
		"admin@Node1.example.com:2222": {User: "admin", Name: "node1.example.com", Port: "2222"},
	} {
		if got, err := spec.ParseHost(text); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func TestMistypedHostsAreRefused(t *testing.T) {
	for _, text := range []string{"", "@node1", "ssh admin@node1", "node1:0", "node1:ssh", "ssh://admin@node1", "10.0.0.256", "10.0.5"} {
		_, err := spec.ParseHost(text)
		problemtest.ExpectError(t, err, `"`+text+`" is not a host; write one like 10.0.0.5, node1.example.com or admin@10.0.0.5:2222`)
	}
}

func TestFieldsThatAProviderCannotHonourAreNamed(t *testing.T) {
	const ssh = "provider: {ssh: }\n  "
	expectRefusals(t, []refusal{
		{"unknown provider", "provider: {openstack: {}}", "<stdin>:5:14: spec.provider.openstack: unknown field; the choices are aws, eks, local, ssh"},
		{"two providers", "provider: {local: , ssh: }\n  controlPlane: {hosts: [a]}", "<stdin>:5:3: spec.provider: has local and ssh; keep one"},
		{"state at an address", "state: gs://bucket", "<stdin>:5:3: spec.state: must be a directory, or an address like s3://acme-slipway"},
		{"ports", "provider: {local: {ports: ['80', '80:1', '80:2/tcp', '80:3/udp']}}", `<stdin>:5:30: spec.provider.local.ports[0]: "80" is not a pair of ports from 1 to 65535; write one like "8080:30080"
<stdin>:5:44: spec.provider.local.ports[2]: duplicate host port 80; the first is at <stdin>:5:36`},
		{"hosts on local", "pools: [{name: a, hosts: [b]}]", "<stdin>:5:21: spec.pools[0].hosts: is for the ssh provider; use count"},
		{"virtual address on local", "controlPlane: {endpoint: {virtualIP: 10.0.0.9}}", "<stdin>:5:29: spec.controlPlane.endpoint.virtualIP: is for the ssh provider; on local, Slipway makes the endpoint"},
		{"count on ssh", ssh + "controlPlane: {count: 1}", "<stdin>:6:18: spec.controlPlane.count: ssh makes no machines; list them under hosts"},
		{"no hosts", ssh + "controlPlane: {}", "<stdin>:6:3: spec.controlPlane.hosts: is required on ssh"},
		{"a host in two pools", ssh + "controlPlane: {hosts: [a]}\n  pools: [{name: b, hosts: ['admin@A:22']}]", "<stdin>:7:29: spec.pools[0].hosts[0]: duplicate host a:22; the first is at <stdin>:6:26"},
		{"no endpoint", ssh + "controlPlane: {hosts: [a, b, c]}", "<stdin>:6:3: spec.controlPlane.endpoint: must outlive any one host; set virtualIP to a free address of the hosts' subnet, or name to a DNS name that has them all"},
		{"two hosts", ssh + "controlPlane: {hosts: [a, b], endpoint: {name: api}}", "<stdin>:6:18: spec.controlPlane.hosts: 2 nodes make no good quorum, as an even number survives no more failures than one fewer; use 1, 3 or 5"},
	})
}
